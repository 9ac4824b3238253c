package pipeline

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/embedded"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store"
)

// storage is the connection to NATS, and the server too if it is embedded.
type storage struct {
	*store.Store
	conn   *nats.Conn
	server *embedded.Server // nil for an outside one
}

func openStorage(ctx context.Context, c Config) (_ *storage, err error) {
	s := &storage{}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	options := append(c.connectOptions(), store.Credentials{Creds: c.NATSCreds, CA: c.NATSCA, Cert: c.NATSCert, Key: c.NATSKey}.Options()...)
	config := store.Config{
		Namespace: names.Namespace(c.Namespace), Replicas: c.Replicas,
		DedupeWindow: c.DedupeWindow, AckWait: c.LeaseTTL, MaxBytes: int64(c.MaxStorageMB) << 20, HistoryBytes: *c.HistoryBytes,
	}
	if c.NATSURL == "" {
		if s.server, err = c.startServer(ctx, config.MaxBytes); err != nil {
			return nil, err
		}
		options, config.MaxBytes = append(options, s.server.ClientOptions()...), s.server.MaxBytes()
	}
	if s.conn, err = nats.Connect(c.NATSURL, options...); err != nil {
		return nil, fmt.Errorf("connect to NATS: %w; check TURNGATE_NATS_URL and its credentials", err)
	}
	js, err := jetstream.New(s.conn)
	if err != nil {
		return nil, err
	}
	s.Store, err = store.Open(ctx, js, config, c.Logger)
	return s, err
}

func (c Config) startServer(ctx context.Context, maxBytes int64) (*embedded.Server, error) {
	interval, err := c.syncInterval()
	if err != nil {
		return nil, err
	}
	if c.NATSAddr != "" {
		// The server would say that its port is taken only in its log, and after recovering its streams.
		probe, err := listen(ctx, c.NATSAddr, "set TURNGATE_NATS_ADDR to a free port, or TURNGATE_NATS_URL to use the NATS server there")
		if err != nil {
			return nil, err
		}
		_ = probe.Close()
	}
	return embedded.Start(embedded.Config{Dir: c.DataDir, Addr: c.NATSAddr, Token: c.Token, Sync: interval, MaxBytes: maxBytes}, c.Logger)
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

func (c Config) connectOptions() []nats.Option {
	return []nats.Option{
		nats.Name("turngate"),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond),
		// With no buffer, a producer is refused at once while NATS is away, and nothing is stored late.
		nats.ReconnectBufSize(-1),
		// A frozen server closes no socket, so only pings find it out.
		nats.PingInterval(limits.NATSTimeout), nats.MaxPingsOutstanding(2),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { c.Logger.Warn("lost the connection to NATS", "error", err) }),
		nats.ReconnectHandler(func(conn *nats.Conn) { c.Logger.Info("reconnected to NATS", "server", conn.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			c.Logger.Warn("NATS reported an error", "error", err)
		}),
	}
}

func (s *storage) close() error {
	if s.conn != nil {
		if s.conn.IsConnected() {
			_ = s.conn.FlushTimeout(limits.NATSTimeout) // Whatever is not handed back now is redelivered later.
		}
		s.conn.Close()
	}
	if s.server != nil {
		return s.server.Close()
	}
	return nil
}
