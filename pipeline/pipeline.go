package pipeline

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/api"
	"github.com/turngate/turngate/internal/channel"
	"github.com/turngate/turngate/internal/natsapi"
	"github.com/turngate/turngate/internal/outbound"
	"github.com/turngate/turngate/internal/retention"
	"github.com/turngate/turngate/responder"
)

// Pipeline is a running worker, with its storage and its API. It is safe for concurrent use.
type Pipeline struct {
	service *service
	handler http.Handler
	http    *httpServer // nil without a listener
	nats    *natsapi.Service
	links   []*channel.Link

	stop  context.CancelFunc
	ended chan struct{}
	err   error
}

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
	client := outbound.NewClient()
	options, err := config.responderOptions(client)
	if err != nil {
		return nil, err
	}
	p := &Pipeline{service: newService(), ended: make(chan struct{})}
	options.Metrics = p.service.metrics
	p.links = config.links(client, channelLog{p.service}, options.Metrics)
	p.handler = api.New(api.Config{
		Service: p.service, Channels: p.links, Metrics: options.Metrics.Handler(), Token: config.Token, Closing: p.service.closing,
	})
	if err := p.open(ctx, config); err != nil {
		return nil, err
	}
	options.Store, options.Model = p.service.storage.Store, config.model(client, p.service.storage)
	for _, link := range p.links {
		options.Model, options.Receivers[link.Name()] = link.Around(options.Model), link
	}
	ctx, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(p.ended)
		defer client.CloseIdleConnections()
		p.err = p.run(ctx, config, options)
	}()
	config.Logger.Info("turngate is ready", "http", p.URL(), "nats", cmp.Or(p.NATSURL(), p.service.storage.conn.ConnectedAddr()), "namespace", config.Namespace)
	return p, nil
}

func (p *Pipeline) open(ctx context.Context, config Config) (err error) {
	if config.HTTPAddr != "" {
		if p.http, err = startHTTP(ctx, config, p.handler); err != nil {
			return err
		}
	}
	storage, err := openStorage(ctx, config)
	if err == nil {
		err = p.serve(ctx, storage, config)
	}
	if err != nil && p.http != nil {
		err = errors.Join(err, p.http.stop(ctx))
	}
	return err
}

func (p *Pipeline) serve(ctx context.Context, storage *storage, config Config) error {
	err := p.service.start(storage, config)
	if err == nil {
		p.nats, err = natsapi.Start(ctx, storage.conn, storage.Namespace(), p.service.Call)
	}
	if err != nil {
		return errors.Join(err, storage.close())
	}
	return nil
}

func (p *Pipeline) run(ctx context.Context, config Config, options responder.Options) error {
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { close(p.service.closing) })
	group.Go(func() error { return options.Store.Run(ctx) })
	group.Go(func() error { return responder.Run(ctx, options) })
	group.Go(func() error {
		<-ctx.Done()
		p.nats.Close()
		return nil
	})
	if *config.Retention > 0 {
		group.Go(func() error {
			retention.Sweeper{Store: options.Store, Keep: *config.Retention, Logger: config.Logger}.Run(ctx)
			return nil
		})
	}
	for _, link := range p.links {
		group.Go(func() error {
			p.service.poll(ctx, link, config)
			return nil
		})
	}
	if p.http != nil {
		group.Go(func() error { return p.http.run(ctx) })
	}
	return errors.Join(group.Wait(), p.service.storage.close())
}

// Send stores a message in a conversation, and returns once it is safe there.
// Its errors are those of [ingest.Producer.Send].
func (p *Pipeline) Send(ctx context.Context, conversation string, m ingest.Message) (ingest.Ack, error) {
	return p.service.Send(ctx, conversation, m)
}

// Gate is the documents that agents share.
func (p *Pipeline) Gate() *gate.Gate { return p.service.backend.Gate }

// Producer edits and deletes messages, and pauses and stops conversations.
func (p *Pipeline) Producer() *ingest.Producer { return p.service.backend.Producer }

// Admin is what an operator does with conversations.
func (p *Pipeline) Admin() *admin.Admin { return p.service.backend.Admin }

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
	if server := p.service.storage.server; server != nil {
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
