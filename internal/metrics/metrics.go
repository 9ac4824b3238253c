// Package metrics counts what one process does, for Prometheus. No label takes
// a value from a user.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics are the counters of one pipeline, on a registry of their own.
type Metrics struct {
	Skipped  prometheus.Counter
	Turns    *prometheus.CounterVec
	Calls    *prometheus.CounterVec
	Discards *prometheus.CounterVec
	Tokens   *prometheus.CounterVec

	ChannelEvents, Loops *prometheus.CounterVec
	PollerStopped        *prometheus.GaugeVec

	registry *prometheus.Registry
}

// New returns counters at zero.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	factory := promauto.With(registry)
	opts := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Namespace: "turngate", Name: name, Help: help}
	}
	return &Metrics{
		Skipped:       factory.NewCounter(opts("skipped_total", "Entries on a chat subject that were not messages.")),
		Turns:         factory.NewCounterVec(opts("turns_total", "Turns committed."), []string{"outcome"}),
		Calls:         factory.NewCounterVec(opts("model_calls_total", "Model calls started."), []string{"speculative"}),
		Discards:      factory.NewCounterVec(opts("discards_total", "Drafts discarded."), []string{"reason"}),
		Tokens:        factory.NewCounterVec(opts("tokens_total", "Tokens that models reported."), []string{"direction"}),
		ChannelEvents: factory.NewCounterVec(opts("channel_events_total", "Events from chat services."), []string{"channel", "result"}),
		Loops:         factory.NewCounterVec(opts("channel_loops_total", "Turns that the loop breaker ended."), []string{"channel"}),
		PollerStopped: factory.NewGaugeVec(prometheus.GaugeOpts(opts("channel_poller_stopped", "1 once a service has refused polling for good.")), []string{"channel"}),
		registry:      registry,
	}
}

// Handler serves the counters.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
