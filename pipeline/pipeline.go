package pipeline

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/tracing"
	"github.com/turngate/turngate/pipeline/internal/otlp"
	"github.com/turngate/turngate/pipeline/internal/outbound"
	"github.com/turngate/turngate/pipeline/internal/serve/httpapi"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

// Pipeline is a running worker, with its storage and its API. It is safe for concurrent use.
type Pipeline struct {
	process *process
	handler http.Handler
	http    *httpServer // nil without a listener
	bot     *bot
	started chan struct{} // closed once bot is set

	stop  context.CancelFunc
	ended chan struct{}
	err   error
}

var errStarting = errors.New("turngate is still waiting for NATS; try again")

// Run is [Start], and [Pipeline.Close] once ctx ends. It returns early if the pipeline fails.
func Run(ctx context.Context, config Config) error {
	p, err := Start(ctx, config)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case <-p.ended:
	}
	return p.Close()
}

// Start returns once messages can be stored and answered. It waits for an
// outside NATS for as long as ctx lasts; after that, ctx has no effect.
func Start(ctx context.Context, config Config) (*Pipeline, error) {
	config = config.withDefaults()
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if err := config.validate(); err != nil {
		return nil, err
	}
	p := &Pipeline{process: &process{client: outbound.NewClient()}, started: make(chan struct{}), ended: make(chan struct{})}
	p.process.spans = otlp.Start(config.Logger)
	ctx = tracing.Detach(ctx) // Otherwise every turn would join the trace of the program's start-up.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	p.stop = stop
	if err := p.open(ctx, running, config); err != nil {
		stop()
		if p.http != nil {
			err = errors.Join(err, p.http.stop(ctx))
		}
		return nil, errors.Join(err, p.process.close())
	}
	go p.run(running)
	config.Logger.Info("turngate is ready", "http", p.URL(), "nats", cmp.Or(p.NATSURL(), p.process.conn.ConnectedAddr()), "namespace", config.Namespace)
	return p, nil
}

// open listens first, so that the API can say what start-up is waiting for.
func (p *Pipeline) open(ctx, running context.Context, c Config) (err error) {
	m := metrics.New()
	p.handler = httpapi.New(httpapi.Config{
		Bot: p.awaitBot, Ready: p.ready, Metrics: m.Handler(),
		Token: c.Token, Namespace: names.Namespace(c.Namespace), Origins: trimmed(c.AllowedOrigins),
	})
	if c.HTTPAddr != "" {
		if p.http, err = startHTTP(ctx, c, p.handler); err != nil {
			return err
		}
	}
	if err := p.process.connect(ctx, c); err != nil {
		return err
	}
	if p.bot, err = openBot(ctx, running, p.process, c, m); err != nil {
		return err
	}
	close(p.started)
	m.Watch(p.ready, p.bot.state)
	return nil
}

// run stops everything if the bot, the listener or the embedded server fails.
func (p *Pipeline) run(ctx context.Context) {
	defer close(p.ended)
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, p.stop)
	group.Go(func() error { return p.bot.run(ctx) })
	if server := p.process.embedded; server != nil {
		group.Go(func() error { return server.Supervise(ctx) })
	}
	if p.http != nil {
		group.Go(func() error { return p.http.run(ctx) })
	}
	p.err = errors.Join(group.Wait(), p.process.close())
}

// awaitBot lets a request that comes a moment early succeed.
func (p *Pipeline) awaitBot() (*httpapi.Bot, error) {
	select {
	case <-p.started: // This spares nearly every request a timer.
		return &p.bot.Bot, nil
	default:
	}
	select {
	case <-p.started:
		return &p.bot.Bot, nil
	case <-time.After(limits.NATSTimeout / 2):
		return nil, errStarting
	}
}

func (p *Pipeline) ready() error {
	select {
	case <-p.started:
	default:
		return errStarting
	}
	if p.bot.Stopping.Err() != nil {
		return ops.ErrStopping
	}
	return p.bot.store.Ready()
}

// Send stores a message in a conversation, and returns once it is safe there.
// Its errors are those of [ingest.Producer.Send].
func (p *Pipeline) Send(ctx context.Context, conversation string, m ingest.Message) (ingest.Ack, error) {
	return (*ingest.Producer)(p.bot.Intake).Send(ctx, conversation, m)
}

// File returns the attachment of a conversation that has an id from a turn. It has its
// data, of up to 100 MiB, or else the URL that it was sent with.
func (p *Pipeline) File(ctx context.Context, conversation, id string) (ingest.Attachment, error) {
	fileID := journal.ParseFileID(id)
	if err := follow.CheckFile(ctx, p.bot.Log, conversation, fileID); err != nil {
		return ingest.Attachment{}, err
	}
	return p.bot.Files.Read(ctx, conversation, fileID, limits.File)
}

// Gate is the documents that agents share.
func (p *Pipeline) Gate() *gate.Gate { return p.bot.Gate }

// Producer edits and deletes messages, and pauses and stops conversations.
func (p *Pipeline) Producer() *ingest.Producer { return (*ingest.Producer)(p.bot.producer) }

// Admin is what an operator does with conversations.
func (p *Pipeline) Admin() *admin.Admin { return p.bot.Admin }

// Handler is the HTTP API, for mounting in a server of your own.
func (p *Pipeline) Handler() http.Handler { return p.handler }

// URL is where the HTTP API listens, or empty.
func (p *Pipeline) URL() string {
	if p.http == nil {
		return ""
	}
	return p.http.url
}

// NATSURL is where the embedded server listens, or empty.
func (p *Pipeline) NATSURL() string {
	if server := p.process.embedded; server != nil {
		return server.URL()
	}
	return ""
}

// Close drains the pipeline: calls under way get [Config.DrainTimeout] to
// finish, and all other turns go at once to other workers, or to the next start.
// It returns the error that stopped the pipeline, if one did, and may be called again.
func (p *Pipeline) Close() error {
	p.stop()
	<-p.ended
	return p.err
}
