// Package embedded runs a NATS server inside the process, and supplies what one lacks by
// itself: a lock on its folder, errors that reach the caller, a restart after a failed write,
// and a way to overwrite entries that have been removed.
package embedded

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/kit/gather"
	"github.com/turngate/turngate/internal/stream"
)

// unsyncedFile is in the data folder while a server runs that does not sync every write.
const unsyncedFile = "unsynced"

// Config says how to run the server.
type Config struct {
	Dir      string
	Addr     string // empty for no listener; port 0 picks a free one
	Token    string
	Sync     time.Duration // 0 syncs every write
	MaxBytes int64         // 0 is three quarters of the free disk
}

// Server is a running server. It is safe for concurrent use.
type Server struct {
	config   Config // with the port and the limit that the first start chose, which restarts keep
	url      string
	logger   *slog.Logger
	lock     *flock.Flock
	files    *overwriter
	unsynced bool
	current  atomic.Pointer[instance]
}

// Start returns once the server takes clients.
func Start(config Config, logger *slog.Logger) (*Server, error) {
	if _, err := config.options(); err != nil {
		return nil, err
	}
	lock, err := lockDir(config.Dir)
	if err != nil {
		return nil, err
	}
	dir, err := os.OpenRoot(config.Dir)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	s := &Server{config: config, logger: logger, lock: lock, files: &overwriter{dir: dir, summaries: map[string]map[block]summary{}}}
	if s.unsynced, err = markUnsynced(config); err == nil {
		err = s.launch()
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close(), lock.Close())
	}
	first := s.current.Load().nats
	s.config.MaxBytes = first.JetStreamConfig().MaxStore
	if addr := first.Addr(); addr != nil {
		s.config.Addr, s.url = addr.String(), "nats://"+addr.String()
	}
	return s, nil
}

// markUnsynced reports whether the last run has left its mark, and leaves one if this run needs it.
func markUnsynced(config Config) (bool, error) {
	path := filepath.Join(config.Dir, unsyncedFile)
	if _, err := os.Stat(path); err == nil || config.Sync == 0 {
		return err == nil, nil
	}
	return false, os.WriteFile(path, nil, 0o600)
}

func (c Config) options() (*server.Options, error) {
	options := &server.Options{
		ServerName: stream.EmbeddedName, NoSigs: true, DontListen: c.Addr == "", Authorization: c.Token,
		JetStream: true, StoreDir: c.Dir, JetStreamMaxStore: c.MaxBytes,
		SyncAlways: c.Sync == 0, SyncInterval: c.Sync,
		NoSublistCache: true, // Most subjects are used once, as those of answers and acknowledgements are.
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

// ClientOptions connect a client without the network. It reconnects after a restart.
func (s *Server) ClientOptions() []nats.Option {
	return []nats.Option{nats.InProcessServer(s), nats.Token(s.config.Token)}
}

// InProcessConn connects to whichever server is running now.
func (s *Server) InProcessConn() (net.Conn, error) {
	conn, err := s.current.Load().nats.InProcessConn()
	if err != nil {
		return nil, err
	}
	return gather.Wrap(conn, nats.DefaultFlusherTimeout), nil
}

// URL is where the server listens, or empty if it does not.
func (s *Server) URL() string { return s.url }

// MaxBytes is how much the server will store.
func (s *Server) MaxBytes() int64 { return s.config.MaxBytes }

// SyncsAlways reports whether the server syncs every write. A nil server is not known to.
func (s *Server) SyncsAlways() bool { return s != nil && s.config.Sync == 0 }

// Unsynced reports whether the last run crashed while it did not sync every write. A nil server has not.
func (s *Server) Unsynced() bool { return s != nil && s.unsynced }

// TakeDamage returns what the server has found wrong with a stream since the last call: how far a consumer had read
// if the stream ended before that, and whether an entry is damaged. A nil server has found nothing.
func (s *Server) TakeDamage(name string) (reached uint64, unreadable bool) {
	if s == nil {
		return 0, false
	}
	found := s.current.Load().log.takeDamage(name)
	return found.reached, found.unreadable
}

// Trouble returns why the server cannot store anything until it has restarted, or nil. A nil server has none.
func (s *Server) Trouble() error {
	if s == nil {
		return nil
	}
	if err := s.current.Load().trouble(); err != nil {
		return fmt.Errorf("the embedded NATS server could not write to its disk, and restarts once it can (%w)", err)
	}
	return nil
}

// Close stops the server and unlocks its folder. [Server.Supervise] must have returned.
func (s *Server) Close() error {
	s.current.Load().shutDown()
	_ = os.Remove(filepath.Join(s.config.Dir, unsyncedFile)) // If it stays, the next start only skips some version numbers.
	return errors.Join(s.dropStaged(), s.files.close(), s.lock.Close())
}
