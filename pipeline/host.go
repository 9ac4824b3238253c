package pipeline

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/internal/tracing"
	"github.com/turngate/turngate/pipeline/internal/otlp"
	"github.com/turngate/turngate/pipeline/internal/outbound"
	"github.com/turngate/turngate/pipeline/internal/serve/httpapi"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

// Host runs any number of bots on one connection to NATS and one listener, each under /bots/NAME. It is safe for concurrent use.
type Host struct {
	config  Config
	process *process
	metrics *metrics.Process
	handler http.Handler
	http    *httpServer // nil without a listener
	// sole is the only bot of a [Pipeline], which has the routes without a prefix.
	sole *seat

	// changing is held for the whole of a change, and mu only while seats is read or written.
	changing sync.Mutex
	mu       sync.RWMutex
	seats    map[string]*seat
	openings openings
	folder   folder
	// listed is set once the folder's bots have their seats, and started once they have had time to start.
	listed, started atomic.Bool

	running context.Context
	stop    context.CancelFunc
	group   *errgroup.Group
	ended   chan struct{}
	err     error
}

// StartHost starts the bots of the folder [Config.Bots], and follows its changes. With no folder it
// has none until [Host.Set]. A bot that fails does not stop it: [Host.Bots] says which.
//
// It waits for an outside NATS for as long as ctx lasts, if it has bots; after that, ctx has no effect.
func StartHost(ctx context.Context, config Config) (*Host, error) {
	config = config.withDefaults()
	if err := config.validateHost(); err != nil {
		return nil, err
	}
	ctx = tracing.Detach(ctx)
	h := newHost(ctx, config)
	for _, name := range config.unusedByHost() {
		h.config.Logger.Warn(name + " is ignored, since no bot inherits it; set it for the bot that it belongs to")
	}
	root := httpapi.NewHost(httpapi.Host{Token: config.Token, Ready: h.ready, Bots: h.Bots, BotsWithUsage: h.botsWithUsage, Routes: h.routesOf, Metrics: h.metrics.Handler(h.allMetrics)})
	if err := h.open(ctx, root); err != nil {
		return nil, h.abandon(ctx, err)
	}
	h.run()
	if err := h.startFolder(ctx); err != nil {
		return nil, cmp.Or(h.Close(), err) // If the host has failed, that is the cause.
	}
	h.announce("bots", len(h.allSeats()))
	return h, nil
}

func newHost(ctx context.Context, config Config) *Host {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	h := &Host{config: config, metrics: metrics.NewProcess(), seats: map[string]*seat{}, openings: make(openings, limits.BotsStarting), ended: make(chan struct{})}
	h.process = &process{client: outbound.NewClient()}
	h.process.spans = otlp.Start(config.Logger)
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	h.stop = stop
	h.group, h.running = errgroup.WithContext(running)
	return h
}

// open listens first, so that the API can say what start-up is waiting for.
func (h *Host) open(ctx context.Context, routes http.Handler) (err error) {
	h.handler = routes
	if h.config.HTTPAddr != "" {
		if h.http, err = startHTTP(ctx, h.config, h.handler); err != nil {
			return err
		}
	}
	return h.process.connect(ctx, h.config)
}

// abandon closes a host that has not begun to run, and returns the cause with whatever else went wrong.
func (h *Host) abandon(ctx context.Context, cause error) error {
	h.stop()
	if h.http != nil {
		cause = errors.Join(cause, h.http.stop(ctx))
	}
	return errors.Join(cause, h.process.close())
}

// run starts the host's own jobs. Everything stops if one of them, or another member of the group, fails.
func (h *Host) run() {
	if server := h.process.embedded; server != nil {
		h.group.Go(func() error { return server.Supervise(h.running) })
	}
	if h.http != nil {
		h.group.Go(func() error { return h.http.run(h.running) })
	}
	go func() {
		defer close(h.ended)
		<-h.running.Done()
		h.changing.Lock()
		h.changing.Unlock() //nolint:staticcheck // A change under way has now ended, and no later one adds to the group.
		h.err = errors.Join(h.group.Wait(), h.process.close())
	}()
}

func (h *Host) announce(attributes ...any) {
	h.config.Logger.With("http", h.URL(), "nats", cmp.Or(h.NATSURL(), h.process.conn.ConnectedAddr())).Info("turngate is ready", attributes...)
}

// ready says whether this process should be sent requests. It should while it can serve any of its
// bots, since the trouble of one bot must not take the others out of a load balancer.
func (h *Host) ready() error {
	switch {
	case !h.started.Load():
		return errStarting
	case h.running.Err() != nil:
		return ops.ErrStopping
	case !h.process.conn.IsConnected():
		return errors.New("NATS is not connected")
	}
	var notReady error
	for _, s := range h.allSeats() {
		if b, err := s.running(); err == nil {
			if notReady = b.store.Ready(); notReady == nil {
				return nil
			}
		}
	}
	return notReady
}

func (h *Host) allMetrics() (all []*metrics.Metrics) {
	for _, s := range h.allSeats() {
		all = append(all, s.metrics)
	}
	return all
}

// metricsOf serves a bot's metrics. One of many is not shown the process's.
func (h *Host) metricsOf(s *seat) http.Handler {
	if s == h.sole {
		return h.metrics.Handler(func() []*metrics.Metrics { return []*metrics.Metrics{s.metrics} })
	}
	return s.metrics.Handler()
}

func (h *Host) prefixOf(s *seat) string {
	if s == h.sole {
		return ""
	}
	return httpapi.BotsPrefix + s.name
}

// Handler is the HTTP API, for mounting in a server of your own.
func (h *Host) Handler() http.Handler { return h.handler }

// URL is where the HTTP API listens, or empty.
func (h *Host) URL() string {
	if h.http == nil {
		return ""
	}
	return h.http.url
}

// NATSURL is where the embedded server listens, or empty.
func (h *Host) NATSURL() string {
	if server := h.process.embedded; server != nil {
		return server.URL()
	}
	return ""
}

// Wait returns once ctx has ended or the host has failed, and it has been closed.
func (h *Host) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-h.ended:
	}
	return h.Close()
}

// Close drains every bot, as [Pipeline.Close] does.
func (h *Host) Close() error {
	h.stop()
	<-h.ended
	return h.err
}
