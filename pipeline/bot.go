package pipeline

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/internal/store"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/pipeline/internal/channel"
	"github.com/turngate/turngate/pipeline/internal/outbound/events"
	"github.com/turngate/turngate/pipeline/internal/outbound/webhook"
	"github.com/turngate/turngate/pipeline/internal/serve/completions"
	"github.com/turngate/turngate/pipeline/internal/serve/httpapi"
	"github.com/turngate/turngate/pipeline/internal/serve/natsapi"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker"
)

// bot is one namespace at work: its storage, its worker, and its ways in.
type bot struct {
	httpapi.Bot
	config   Config
	store    *store.Store
	producer *intake.Intake // unlike the backend's, it refuses no flood
	worker   worker.Options
	service  *natsapi.Service
	relay    *events.Relay // nil without an observer
}

// openBot waits for NATS for as long as ctx lasts. The bot is to run until stopping ends.
func openBot(ctx, stopping context.Context, p *process, c Config, m *metrics.Metrics) (*bot, error) {
	js, err := store.InDomain(p.conn, c.NATSDomain)
	if err != nil {
		return nil, err
	}
	js = &stream.Budgeted{JetStream: js, Share: p.bytes.Share(c.Namespace)}
	storage := c.storage()
	storage.Watch = p.watch
	storage.Requester = p.requester
	storage.Observed = c.EventsURL != ""
	if p.embedded != nil {
		storage.Embedded, storage.MaxBytes = p.embedded, p.embedded.MaxBytes()
		storage.Batcher = p.batcher
	}
	s, err := store.Open(ctx, js, storage, c.Logger)
	if err != nil {
		return nil, err
	}
	countBounce := func(receiver string) { m.DeliveryFailures.WithLabelValues(receiver).Inc() }
	b := &bot{config: c, store: s, producer: intake.New(s, m.Duplicates.Inc).CountingBounces(countBounce)}
	b.producer = b.producer.Paced(p.workers.Conversations, limits.PacedPerCore*runtime.GOMAXPROCS(0))
	if c.OwnChannel {
		b.producer = b.producer.ForOwnChannel()
	}
	b.Log = s.Log()
	b.Backend = &ops.Backend{Intake: b.producer.Limited(intake.Limits{Rate: c.MaxRate, Pending: c.MaxPending}), Claim: b.claim, Stopping: stopping}
	b.Meter = c.meter(s)
	b.Feed = feed.Feed{Conn: p.conn, Namespace: s.Namespace()}
	ungrouped := b.Log
	ungrouped.JetStream = js
	b.Admin = admin.OfLog(ungrouped)
	// The namespace is all that this could find wrong, and it has been validated.
	b.Gate, _ = gate.New(s.JetStream(), gate.Config{Namespace: c.Namespace, Ungated: trimmed(c.DocsUngated), Now: s.Now, Admit: s.Charge, Fits: s.Fits, Observe: b.countWrite})
	b.worker = worker.Options{
		Policy: c.policy(), Store: s, Gate: b.Gate, Metrics: m, Meter: b.Meter, Logger: c.Logger, Tracer: p.spans.Tracer(),
		Model: c.model(p), System: c.SystemPrompt, Concurrency: c.Concurrency, ImageBytes: c.imageBytes(),
		Shared: p.workers, Endpoint: c.endpoint(),
		LeaseTTL: c.LeaseTTL, DrainTimeout: c.DrainTimeout, ModelTimeout: c.ModelTimeout, DeliveryTimeout: c.DeliveryTimeout,
	}
	b.Completer = completions.Completer{Model: b.worker.Model, Name: c.listedModel(), Holder: completions.Holder{Conn: p.conn, Namespace: s.Namespace()}}
	b.worker.Complete = b.Completer.Complete
	if err := b.connectOutside(p); err != nil {
		return nil, err
	}
	if err := b.connectObserver(p); err != nil {
		return nil, err
	}
	b.service, err = natsapi.Start(ctx, p.conn, s.Namespace(), stream.ShareOf(js), b.Call)
	return b, err
}

// connectOutside gives the worker its transcriber and its receivers. Receipts store the receivers' names, so those must not change.
func (b *bot) connectOutside(p *process) (err error) {
	c, w := b.config, &b.worker
	if c.hasChatModel() {
		w.ModelProvider, w.ModelName = c.ModelKind, c.ModelName
		w.Zone, _ = c.zone() // It has been validated.
	}
	if w.Transcribe {
		w.Transcriber = c.transcriber(p).Transcribe
	}
	b.connectChannels(p)
	w.Cut, w.ResendUnknown = channel.NewCutter(b.Log, c.Logger).Cut, c.ResendUnknown
	w.Receivers = map[string]responder.Receiver{}
	if c.Receiver != nil {
		w.Receivers["go"] = c.Receiver
	}
	if c.WebhookURL != "" {
		w.Receivers["webhook"], err = webhook.New(p.client, c.WebhookURL, c.WebhookSecret)
	}
	return err
}

// run returns once ctx has ended and the bot has drained, or with the error that stopped it.
func (b *bot) run(ctx context.Context) error {
	defer b.startMeter(ctx)()
	leave := stream.ShareOf(b.store.JetStream()).Enrol()
	defer leave()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.store.Run(ctx) })
	group.Go(func() error {
		return b.store.Work(ctx, func(ctx context.Context) error { return worker.Run(ctx, b.worker) })
	})
	group.Go(func() error {
		b.lead(ctx)
		return nil
	})
	<-ctx.Done()
	b.service.Close()
	return group.Wait()
}

func (b *bot) claim(ctx context.Context, draft, note string) error {
	ctx, cancel := context.WithTimeout(ctx, b.worker.MaxWait+2*limits.NATSTimeout) // It may wait for a window.
	defer cancel()
	return worker.Claim(ctx, b.Feed.Conn, b.store.Namespace(), draft, note)
}

func (b *bot) state() (metrics.State, error) {
	status, err := b.Admin.Status(context.Background()) // It has a timeout of its own.
	state := metrics.State{Backlog: status.Backlog, Failures: status.Failures, EventBacklog: b.eventBacklog(context.Background())}
	for _, l := range status.Losses {
		state.Lost += l.Entries
	}
	if status.LongestWait != nil {
		state.Waiting = status.Waiting
		state.LongestWait = max(b.store.Now().Sub(status.LongestWait.At), 0)
	}
	if status.Oldest != nil {
		state.OldestAge = max(b.store.Now().Sub(status.Oldest.At), 0)
	}
	return state, err
}

func (b *bot) countWrite(entry gate.Entry) {
	outcome := entry.Outcome()
	if outcome == gate.OutcomeConflict {
		b.worker.Metrics.DocumentConflicts.Inc()
		outcome = gate.OutcomeRefused
	}
	result := string(outcome)
	b.worker.Metrics.DocumentWrites.WithLabelValues(result).Inc()
	if entry.Tokens != nil {
		b.worker.Metrics.DocumentTokens.WithLabelValues(result).Add(float64(*entry.Tokens))
	}
}
