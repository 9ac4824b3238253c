// Package embedded runs a NATS server inside the process, and supplies what
// one lacks by itself: a lock on its folder, and errors that reach the caller.
package embedded

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// startTimeout is for the listener only: Start has recovered the streams by then.
const startTimeout = 10 * time.Second

// Config says how to run the server.
type Config struct {
	Dir      string
	Addr     string // empty for no listener; port 0 picks a free one
	Token    string
	Sync     time.Duration // 0 syncs every write
	MaxBytes int64         // 0 is three quarters of the free disk
}

// Server is a running server.
type Server struct {
	nats *server.Server
	lock *flock.Flock
	auth nats.Option
}

// Start returns once the server takes clients.
func Start(config Config, logger *slog.Logger) (*Server, error) {
	options, err := config.options()
	if err != nil {
		return nil, err
	}
	lock, err := lockDir(config.Dir)
	if err != nil {
		return nil, err
	}
	s := &Server{lock: lock, auth: nats.Token(config.Token)}
	if s.nats, err = server.NewServer(options); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	log := &serverLog{logger: logger}
	s.nats.SetLogger(log, false, false)
	s.nats.Start()
	if log.fatal() != nil || !s.nats.ReadyForConnections(startTimeout) {
		return nil, errors.Join(errors.New("the embedded NATS server did not start"), log.fatal(), s.Close())
	}
	return s, nil
}

func (c Config) options() (*server.Options, error) {
	options := &server.Options{
		ServerName: "turngate", NoSigs: true, DontListen: c.Addr == "", Authorization: c.Token,
		JetStream: true, StoreDir: c.Dir, JetStreamMaxStore: c.MaxBytes,
		SyncAlways: c.Sync == 0, SyncInterval: c.Sync,
	}
	if c.Addr == "" {
		return options, nil
	}
	host, port, err := net.SplitHostPort(c.Addr)
	if err != nil {
		return nil, err
	}
	if options.Port, err = strconv.Atoi(port); options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	options.Host = host
	return options, err
}

func lockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; set TURNGATE_DATA_DIR to a folder that can be written", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w; set TURNGATE_DATA_DIR to a folder that can be written", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data folder %s is in use by another turngate; stop that one, join it with TURNGATE_NATS_URL, or set TURNGATE_DATA_DIR", dir)
	}
	return lock, nil
}

// ClientOptions connect a client without the network.
func (s *Server) ClientOptions() []nats.Option {
	return []nats.Option{nats.InProcessServer(s.nats), s.auth}
}

// URL is where the server listens, or empty if it does not.
func (s *Server) URL() string {
	if addr := s.nats.Addr(); addr != nil {
		return "nats://" + addr.String()
	}
	return ""
}

// MaxBytes is how much the server will store.
func (s *Server) MaxBytes() int64 { return s.nats.JetStreamConfig().MaxStore }

// Close stops the server and unlocks its folder.
func (s *Server) Close() error {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
	return s.lock.Close()
}
