package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/kit/gather"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/store"
	"github.com/turngate/turngate/internal/store/embedded"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/pipeline/internal/otlp"
	"github.com/turngate/turngate/responder/worker"
)

// process is what bots share: the connection to NATS, the server too if it is embedded, and the client for calls out.
type process struct {
	client    *http.Client
	conn      *nats.Conn
	requester *stream.Requester
	embedded  *embedded.Server // nil for an outside one
	batcher   *stream.Batcher  // likewise
	watch     *store.Watch
	bytes     *budget.Budget
	workers   *worker.Shared
	spans     *otlp.Exporter // nil unless traces are exported
}

// connect returns before an outside server answers.
func (p *process) connect(ctx context.Context, c Config) (err error) {
	p.watch = store.NewWatch()
	p.bytes = budget.New()
	p.workers = worker.NewShared(c.Concurrency)
	options := append(connectOptions(c.Logger), c.credentials().Options()...)
	if c.NATSURL == "" {
		if p.embedded, err = startServer(ctx, c.server(), c.Logger); err != nil {
			return err
		}
		options = append(options, p.embedded.ClientOptions()...)
	}
	if p.conn, err = nats.Connect(c.NATSURL, options...); err != nil {
		return fmt.Errorf("connect to NATS: %w; check TURNGATE_NATS_URL and its credentials", err)
	}
	if p.requester, err = stream.NewRequester(p.conn); err != nil {
		return fmt.Errorf("subscribe to NATS's answers: %w", err)
	}
	if p.embedded != nil {
		p.batcher, err = p.embedded.NewBatcher(p.conn)
	}
	return err
}

func startServer(ctx context.Context, config embedded.Config, logger *slog.Logger) (*embedded.Server, error) {
	if config.Addr != "" {
		// The server would say that its port is taken only in its log, and after recovering its streams.
		probe, err := listen(ctx, config.Addr, "set TURNGATE_NATS_ADDR to a free port, or TURNGATE_NATS_URL to use the NATS server there")
		if err != nil {
			return nil, err
		}
		_ = probe.Close()
	}
	return embedded.Start(config, logger)
}

func listen(ctx context.Context, addr, fix string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("the address %s is already in use; %s", addr, fix)
	case err != nil:
		return nil, fmt.Errorf("%w; %s", err, fix)
	}
	return listener, nil
}

func connectOptions(logger *slog.Logger) []nats.Option {
	// A missing permission is reported for every publish, and every attempt to connect may fail.
	reports, attempts := &rate.Sometimes{First: 10, Interval: 5 * time.Second}, &rate.Sometimes{Interval: 30 * time.Second}
	return []nats.Option{
		nats.Name("turngate"),
		nats.SetCustomDialer(gather.Dialer{Timeout: nats.DefaultTimeout, WriteTimeout: nats.DefaultFlusherTimeout}),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond),
		// With no buffer, a producer is refused at once while NATS is away, and nothing is stored late.
		nats.ReconnectBufSize(-1),
		// A frozen server closes no socket, so only pings find it out.
		nats.PingInterval(limits.NATSTimeout), nats.MaxPingsOutstanding(2),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { logger.Warn("lost the connection to NATS", "error", err) }),
		nats.ReconnectHandler(func(conn *nats.Conn) { logger.Info("reconnected to NATS", "server", conn.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			reports.Do(func() { logger.Warn("NATS reported an error", "error", err) })
		}),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) {
			attempts.Do(func() { logger.Warn("could not connect to NATS; retrying", "error", err) })
		}),
	}
}

func (p *process) close() error {
	defer p.spans.Close() // It comes last, so that a collector that is down delays no hand-over.
	p.client.CloseIdleConnections()
	if p.conn != nil {
		if p.conn.IsConnected() {
			_ = p.conn.FlushTimeout(limits.NATSTimeout) // Whatever is not handed back now is redelivered later.
		}
		p.conn.Close()
	}
	if p.embedded != nil {
		return p.embedded.Close()
	}
	return nil
}
