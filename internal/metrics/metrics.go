// Package metrics counts what one process does, for Prometheus. No label takes
// a value from a user: "bot" has the names that the operator gives.
package metrics

import (
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const prefix = "turngate_"

// Metrics are those of one bot, on a registry of their own.
type Metrics struct {
	Messages, Duplicates, Skipped, CallsSaved, Takeovers prometheus.Counter
	Turns, Calls, Discards, Tokens, TokensWasted         *prometheus.CounterVec
	DeliveryFailures, EventPosts                         *prometheus.CounterVec
	ReplyWait, TimerLag                                  prometheus.Histogram

	ModelErrors                        *prometheus.CounterVec
	modelPaused, modelRate, modelQueue prometheus.Gauge

	OverBudget                             prometheus.Counter
	TokensEstimated, TokensWastedEstimated *prometheus.CounterVec
	TokensCached                           prometheus.Counter

	DocumentConflicts              prometheus.Counter
	DocumentWrites, DocumentTokens *prometheus.CounterVec

	ChannelEvents, Loops *prometheus.CounterVec
	PollerStopped        *prometheus.GaugeVec

	registry   *prometheus.Registry
	registerer prometheus.Registerer
}

// New returns the metrics of a process's only bot, at zero.
func New() *Metrics { return newLabelled(nil) }

// NewOfBot is [New] for one of many bots, whose name is the label "bot".
func NewOfBot(name string) *Metrics {
	return newLabelled(prometheus.Labels{"bot": strings.ToValidUTF8(name, "?")})
}

func newLabelled(labels prometheus.Labels) *Metrics {
	registry := prometheus.NewRegistry()
	registerer := prometheus.WrapRegistererWith(labels, prometheus.WrapRegistererWithPrefix(prefix, registry))
	f := factory{promauto.With(registerer)}
	return &Metrics{
		Messages:   f.counter("messages_total", "Messages taken from the stream, however they came."),
		Duplicates: f.counter("duplicates_total", "Repeated messages that were not stored again. A plain NATS publish is not seen."),
		Skipped:    f.counter("skipped_total", "Entries on a chat subject that were not messages."),
		CallsSaved: f.counter("model_calls_saved_total", "Calls fewer than one for each message."),
		Takeovers:  f.counter("lease_takeovers_total", "Leases taken from a worker that let them expire."),

		Turns:            f.labelled("turns_total", "Turns committed.", "outcome", "replied", "silent", "failed", "withdrawn", "stopped", "taken_over"),
		Calls:            f.labelled("model_calls_total", "Model calls started.", "speculative", "false", "true"),
		Discards:         f.labelled("discards_total", "Drafts discarded.", "reason", "superseded", "early", "edited", "halted", "interrupted", "refused", "answered"),
		Tokens:           f.labelled("tokens_total", "Tokens of model calls, reported or estimated.", "direction", "input", "output"),
		TokensWasted:     f.labelled("tokens_wasted_total", "The part of them spent on discarded drafts.", "direction", "input", "output"),
		DeliveryFailures: f.labelled("delivery_failures_total", "Sends that failed, or whose result is unknown.", "receiver", "stream"),
		EventPosts:       f.labelled("event_posts_total", "Posts of events to the observer.", "result", "delivered", "declined", "failed"),
		ReplyWait:        f.seconds("reply_wait_seconds", "From the last message of a burst to its reply's delivery.", .25, .5, 1, 2, 3, 5, 8, 13, 20, 30, 60, 120, 600),
		TimerLag:         f.seconds("timer_lag_seconds", "From a window's due time to its model call.", .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5, 30),

		ModelErrors: f.labelled("model_errors_total", "Model calls that failed.", "cause", "limited", "too_long", "rejected", "unusable", "other"),
		modelPaused: f.gauge("model_paused", "1 while an outage or a Retry-After stops calls to the model."),
		modelRate:   f.gauge("model_rate_limit", "The calls a second that the model's rate limit has left, or 0 for any."),
		modelQueue:  f.gauge("model_queue", "Turns that wait for their model call."),

		OverBudget:            f.counter("over_budget_total", "Turns that failed because the daily budget was used up."),
		TokensCached:          f.counter("tokens_cached_total", "The part of the input tokens that the provider read from its cache."),
		TokensEstimated:       f.labelled("tokens_estimated_total", "The part of the tokens that is an estimate.", "direction", "input", "output"),
		TokensWastedEstimated: f.labelled("tokens_wasted_estimated_total", "The part of the wasted tokens that is an estimate.", "direction", "input", "output"),

		DocumentConflicts: f.counter("document_conflicts_total", "Writes refused because of another writer or its reservation."),
		DocumentWrites:    f.labelled("document_writes_total", "Writes to documents.", "result", "accepted", "merged", "refused"),
		DocumentTokens:    f.labelled("document_tokens_total", "Tokens that writers reported. Those refused are wasted.", "result", "accepted", "merged", "refused"),

		ChannelEvents: f.NewCounterVec(prometheus.CounterOpts{Name: "channel_events_total", Help: "Events from chat services."}, []string{"channel", "result"}),
		Loops:         f.labelled("channel_loops_total", "Turns that the loop breaker ended.", "channel"),
		PollerStopped: f.NewGaugeVec(prometheus.GaugeOpts{Name: "channel_poller_stopped", Help: "1 once a service has refused polling for good."}, []string{"channel"}),

		registry: registry, registerer: registerer,
	}
}

type factory struct{ promauto.Factory }

func (f factory) counter(name, help string) prometheus.Counter {
	return f.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
}

func (f factory) gauge(name, help string) prometheus.Gauge {
	return f.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
}

// labelled starts the known values at zero, or a rate would miss the first of each.
func (f factory) labelled(name, help, label string, known ...string) *prometheus.CounterVec {
	counters := f.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	for _, value := range known {
		counters.WithLabelValues(value)
	}
	return counters
}

func (f factory) seconds(name, help string, buckets ...float64) prometheus.Histogram {
	return f.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
}

// SetPace records how calls to the model are held back.
func (m *Metrics) SetPace(paused bool, rate float64, waiting int) {
	m.modelPaused.Set(oneIf(paused))
	m.modelRate.Set(rate)
	m.modelQueue.Set(float64(waiting))
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// State is a namespace as NATS has it, so every worker reports the same.
type State struct {
	Backlog, Failures, Lost uint64
	OldestAge               time.Duration
	Waiting                 uint64
	LongestWait             time.Duration
	EventBacklog            *uint64 // nil without an observer
}

// Watch asks for the state at each scrape. Without an answer, its gauges are left out.
func (m *Metrics) Watch(ready func() error, state func() (State, error)) {
	m.registerer.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		gauge := func(name, help string, value float64) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, value)
		}
		gauge("ready", "1 if a message can be stored and answered.", oneIf(ready() == nil))
		if s, err := state(); err == nil {
			gauge("backlog", "Entries whose turns are not over.", float64(s.Backlog))
			gauge("oldest_pending_seconds", "The age of the oldest of them.", s.OldestAge.Seconds())
			gauge("failures", "Failed turns and deliveries that have not been retried.", float64(s.Failures))
			gauge("waiting", "Conversations in which a person is owed a human's answer.", float64(s.Waiting))
			gauge("longest_wait_seconds", "How long the first of them has waited.", s.LongestWait.Seconds())
			gauge("lost_entries", "About how many entries storage has lost in the last seven days.", float64(s.Lost))
			if s.EventBacklog != nil {
				gauge("event_backlog", "Entries that the observer is behind.", float64(*s.EventBacklog))
			}
		}
	}))
}
