package pipeline

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/channel"
	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/internal/outbound/events"
	"github.com/turngate/turngate/internal/outbound/webhook"
	"github.com/turngate/turngate/internal/serve/httpapi"
	"github.com/turngate/turngate/internal/serve/natsapi"
	"github.com/turngate/turngate/internal/serve/ops"
	"github.com/turngate/turngate/internal/store"
	"github.com/turngate/turngate/responder"
)

// bot is one namespace at work: its storage, its worker, and its ways in.
type bot struct {
	httpapi.Bot
	store     *store.Store
	producer  *intake.Intake // unlike the backend's, it refuses no flood
	worker    workerOptions
	service   *natsapi.Service
	retention time.Duration
	relay     *events.Relay // nil without an observer
}

// openBot waits for NATS for as long as ctx lasts. The bot is to run until stopping ends.
func openBot(ctx, stopping context.Context, p *process, settings botSettings, m *metrics.Metrics) (*bot, error) {
	js, err := store.InDomain(p.conn, p.natsDomain)
	if err != nil {
		return nil, err
	}
	settings.store.MaxBytes = p.maxBytes()
	settings.store.Embedded = p.embedded
	s, err := store.Open(ctx, js, settings.store, p.logger)
	if err != nil {
		return nil, err
	}
	b := &bot{store: s, producer: intake.New(s, m.Duplicates), worker: settings.worker, retention: settings.retention}
	b.Log = s.Log()
	b.Backend = &ops.Backend{Intake: b.producer.Limited(settings.flood), Claim: b.claim, Stopping: stopping}
	b.Feed = feed.Feed{Conn: p.conn, Namespace: s.Namespace()}
	b.worker.Store, b.worker.Metrics = s, m
	// The namespace is all that these two could find wrong, and it has been validated.
	b.Admin, _ = admin.New(js, string(s.Namespace()))
	b.Gate, _ = gate.New(js, gate.Config{Namespace: string(s.Namespace()), Ungated: settings.ungated, Now: s.Now, Admit: s.Charge, Fits: s.Fits, Observe: b.countWrite})
	b.worker.Gate = b.Gate
	if err := b.connectOutside(p, settings); err != nil {
		return nil, err
	}
	if err := b.connectObserver(ctx, p, settings); err != nil {
		return nil, err
	}
	b.service, err = natsapi.Start(ctx, p.conn, s.Namespace(), b.Call)
	return b, err
}

// connectOutside gives the worker its model and its receivers. Receipts store the receivers' names, so those must not change.
func (b *bot) connectOutside(p *process, settings botSettings) (err error) {
	w := &b.worker
	w.Model = settings.model.connect(p, b.store.Namespace())
	w.Tracer = p.spans.Tracer()
	if settings.model.isChat() {
		w.ModelProvider, w.ModelName = settings.model.kind, settings.model.provider.Name
	}
	b.connectChannels(p, settings)
	if transcriber := settings.transcriber; transcriber != nil {
		transcriber.Client = p.client
		w.Transcribe = transcriber.Transcribe
	}
	w.Receivers = map[string]responder.Receiver{}
	if settings.receiver != nil {
		w.Receivers["go"] = settings.receiver
	}
	if settings.webhookURL != "" {
		w.Receivers["webhook"], err = webhook.New(p.client, settings.webhookURL, settings.webhookSecret)
	}
	return err
}

func (b *bot) connectChannels(p *process, settings botSettings) {
	w := &b.worker
	w.Chats = map[string]func(responder.Reply, []journal.Part) []journal.Piece{}
	for _, c := range settings.channels {
		if c.api.Token == "" {
			absent := channel.NewAbsent(c.connect(c.api).Traits(), c.policy.Format, b.store.Log(), w.Logger)
			w.Chats[absent.Name()] = absent.Pieces
			continue
		}
		c.api.Client = p.client
		link := channel.NewLink(c.connect(c.api), c.policy, b.producer.Relaying(), b.store.Log(), w.Metrics, w.Logger)
		w.Model, w.Chats[link.Name()] = link.Typing(link.Previews(b.Feed, w.Model)), link.Pieces
		w.ChatTokens = append(w.ChatTokens, link.Name())
		b.Channels = append(b.Channels, link)
	}
	b.Files = channel.NewFiles(b.store.Log(), b.Channels)
	w.ReadFile = b.Files.Read
	if settings.loopLimit > 0 {
		breaker := &channel.Breaker{Limit: settings.loopLimit, All: settings.loopLimitAll, Links: b.Channels, Intake: b.producer, Metrics: w.Metrics, Logger: w.Logger}
		w.Model = breaker.Around(w.Model)
	}
}

// run returns once ctx has ended and the bot has drained, or with the error that stopped it.
func (b *bot) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.store.Run(ctx) })
	group.Go(func() error { return b.store.Work(ctx, b.takeTurns) })
	group.Go(func() error {
		b.doDuties(ctx)
		return nil
	})
	<-ctx.Done()
	b.service.Close()
	return group.Wait()
}

func (b *bot) takeTurns(ctx context.Context) error {
	return responder.Run(ctx, b.worker) //nolint:staticcheck // It is deprecated for every caller but this package.
}

func (b *bot) claim(ctx context.Context, draft, note string) error {
	ctx, cancel := context.WithTimeout(ctx, b.worker.MaxWait+2*limits.NATSTimeout) // It may wait for a window.
	defer cancel()
	return responder.ClaimWithNote(ctx, b.Feed.Conn, string(b.store.Namespace()), draft, note)
}

func (b *bot) state() (metrics.State, error) {
	status, err := b.Admin.Status(context.Background()) // It has a timeout of its own.
	state := metrics.State{Backlog: status.Backlog, Failures: status.Failures, EventBacklog: b.eventBacklog(context.Background())}
	if status.Losses != nil {
		for _, l := range *status.Losses {
			state.Lost += l.Entries
		}
	}
	if status.Oldest != nil {
		state.OldestAge = max(b.store.Now().Sub(status.Oldest.At), 0)
	}
	return state, err
}

func (b *bot) countWrite(entry gate.Entry) {
	result := "accepted"
	if entry.Refused != "" {
		result = "refused"
	} else if entry.Merged {
		result = "merged"
	}
	b.worker.Metrics.DocumentWrites.WithLabelValues(result).Inc()
	if entry.Tokens != nil {
		b.worker.Metrics.DocumentTokens.WithLabelValues(result).Add(float64(*entry.Tokens))
	}
	if entry.Conflict() {
		b.worker.Metrics.DocumentConflicts.Inc()
	}
}
