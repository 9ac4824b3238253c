package pipeline

import (
	"context"
	"errors"
	"net/http"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/internal/tracing"
)

// Pipeline is a running worker, with its storage and its API. It is a [Host] with one bot, whose
// routes have no prefix and whose failure stops it. It is safe for concurrent use.
type Pipeline struct {
	Bot
	host *Host
}

// Bot is what a program can do with a bot that runs.
type Bot struct{ bot *bot }

// Run is [Start], and [Pipeline.Close] once ctx ends. It returns early if the pipeline fails.
// With [Config.Bots] it runs a [Host].
func Run(ctx context.Context, config Config) error {
	h, err := startAny(ctx, config)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	if err != nil {
		return err
	}
	return h.Wait(ctx)
}

func startAny(ctx context.Context, config Config) (*Host, error) {
	if config.Bots != "" {
		return StartHost(ctx, config)
	}
	p, err := Start(ctx, config)
	if err != nil {
		return nil, err
	}
	return p.host, nil
}

// Start returns once messages can be stored and answered. It waits for an
// outside NATS for as long as ctx lasts; after that, ctx has no effect.
func Start(ctx context.Context, config Config) (*Pipeline, error) {
	if config.Bots != "" {
		return nil, errors.New("TURNGATE_BOTS: a pipeline is one bot; use pipeline.StartHost or pipeline.Run")
	}
	config = config.withDefaults()
	if err := config.validate(); err != nil {
		return nil, err
	}
	ctx = tracing.Detach(ctx) // Otherwise every turn would join the trace of the program's start-up.
	h := newHost(ctx, config)
	h.sole = h.newSeat(config.Namespace, metrics.New())
	in := h.sole.prepare(h.config)
	if err := h.open(ctx, in.handler); err != nil {
		return nil, h.abandon(ctx, err)
	}
	b, err := h.sole.open(ctx, in)
	if err != nil {
		return nil, h.abandon(ctx, err)
	}
	h.group.Go(func() error { return b.run(in.wanted) })
	h.run()
	h.announce("namespace", config.Namespace)
	return &Pipeline{Bot: Bot{bot: b}, host: h}, nil
}

// Send stores a message in a conversation, and returns once it is safe there.
// Its errors are those of [ingest.Producer.Send].
func (b *Bot) Send(ctx context.Context, conversation string, m ingest.Message) (ingest.Ack, error) {
	return (*ingest.Producer)(b.bot.Intake).Send(ctx, conversation, m)
}

// File returns the attachment of a conversation that has an id from a turn. It has its
// data, of up to 100 MiB, or else the URL that it was sent with.
func (b *Bot) File(ctx context.Context, conversation, id string) (ingest.Attachment, error) {
	fileID := journal.ParseFileID(id)
	if err := follow.CheckFile(ctx, b.bot.Log, conversation, fileID); err != nil {
		return ingest.Attachment{}, err
	}
	return b.bot.Files.Read(ctx, conversation, fileID, limits.File)
}

// Gate is the documents that agents share.
func (b *Bot) Gate() *gate.Gate { return b.bot.Gate }

// Producer edits and deletes messages, and pauses and stops conversations.
func (b *Bot) Producer() *ingest.Producer { return (*ingest.Producer)(b.bot.producer) }

// Admin is what an operator does with conversations.
func (b *Bot) Admin() *admin.Admin { return b.bot.Admin }

// Handler is the HTTP API, for mounting in a server of your own.
func (p *Pipeline) Handler() http.Handler { return p.host.Handler() }

// URL is where the HTTP API listens, or empty.
func (p *Pipeline) URL() string { return p.host.URL() }

// NATSURL is where the embedded server listens, or empty.
func (p *Pipeline) NATSURL() string { return p.host.NATSURL() }

// Close drains the pipeline: calls under way get [Config.DrainTimeout] to
// finish, and all other turns go at once to other workers, or to the next start.
// It returns the error that stopped the pipeline, if one did, and may be called again.
func (p *Pipeline) Close() error { return p.host.Close() }
