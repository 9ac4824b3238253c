package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/pipeline/internal/serve/httpapi"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

var (
	errStarting = errors.New("turngate is still waiting for NATS; try again")
	// errFailed names no cause, because routes that need no token answer with it too.
	errFailed = errors.New("this bot is not running; `turngate status` says why, with the host's token")
)

// seat is a bot's place in a host. It has what outlasts a change of settings or a failure: the name, the route and the metrics.
//
// A change is a rolling restart within one process. The new instance starts as a second worker of
// the namespace and takes the route, and only then does the old one drain. So no request finds the seat empty.
type seat struct {
	host    *Host
	name    string
	metrics *metrics.Metrics
	// occupied ends when the bot is removed, or the host stops.
	occupied context.Context
	vacate   context.CancelFunc
	working  sync.WaitGroup

	// serving is the instance that requests go to, and is nil until there have been valid settings.
	serving atomic.Pointer[instance]

	mu      sync.Mutex
	latest  *instance // either the one that is serving, or the one that is to replace it
	refused error     // why settings that came after the latest were not taken
}

// instance is a bot under one set of settings.
type instance struct {
	config  Config
	handler http.Handler
	access  *access
	bot     atomic.Pointer[bot] // nil unless it runs
	wanted  context.Context
	retire  context.CancelFunc
	// tried is closed when the first attempt to start has ended.
	tried     chan struct{}
	markTried func()
	failure   error // of the last attempt, guarded by the seat's lock
}

// access is the time for which the same callers are let in. Event streams and
// waiting requests last as long, so that they outlast a change of the prompt and not one of the token.
type access struct {
	lasts context.Context
	end   context.CancelFunc
}

func (h *Host) newSeat(name string, m *metrics.Metrics) *seat {
	s := &seat{host: h, name: name, metrics: m}
	s.occupied, s.vacate = context.WithCancel(h.running)
	m.Watch(s.ready, s.measure)
	return s
}

// prepare makes an instance the latest, without starting it.
func (s *seat) prepare(c Config) *instance {
	next := &instance{config: c, tried: make(chan struct{})}
	next.markTried = sync.OnceFunc(func() { close(next.tried) })
	next.wanted, next.retire = context.WithCancel(s.occupied)
	next.handler = httpapi.New(httpapi.Config{
		Channels: serviceNames(),
		Bot:      s.awaitBot, Ready: s.ready, Metrics: s.host.metricsOf(s), Prefix: s.host.prefixOf(s),
		Token: cmp.Or(c.Token, s.host.config.Token), StaffToken: c.StaffToken, HostToken: s.host.config.Token,
		Namespace: names.Namespace(c.Namespace), Origins: trimmed(c.AllowedOrigins),
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	serving := s.serving.Load()
	if s.latest != serving {
		s.latest.retire()
	}
	s.latest = next
	s.refused = nil
	if serving != nil && serving.config.admitsSameCallers(c) {
		next.access = serving.access
	} else {
		next.access = &access{}
		next.access.lasts, next.access.end = context.WithCancel(s.occupied)
	}
	if serving == nil || serving.bot.Load() == nil {
		s.route(next)
	}
	return next
}

func (c Config) admitsSameCallers(other Config) bool {
	return c.Token == other.Token && c.StaffToken == other.StaffToken && slices.Equal(c.AllowedOrigins, other.AllowedOrigins)
}

// route sends requests to an instance, and retires the one that had them. It needs the lock.
func (s *seat) route(next *instance) {
	previous := s.serving.Swap(next)
	if previous == nil || previous == next {
		return
	}
	previous.retire()
	s.metrics.PollerStopped.Reset() // The new settings may have mended the token.
	if previous.access != next.access {
		previous.access.end()
	}
}

// open makes one attempt to start an instance, for as long as ctx lasts. The caller must run the bot that it returns.
func (s *seat) open(ctx context.Context, in *instance) (*bot, error) {
	defer in.markTried()
	b, err := openBot(ctx, in.access.lasts, s.host.process, in.config, s.metrics)
	s.mu.Lock()
	defer s.mu.Unlock()
	in.failure = err
	if err != nil {
		return nil, err
	}
	if in.wanted.Err() == nil {
		in.bot.Store(b)
		s.route(in)
	}
	return b, nil
}

// keep runs an instance until it is retired, and starts it again after each failure.
// It fails only if no bot can run any more.
func (s *seat) keep(in *instance) error {
	defer in.markTried()
	var logged string
	for range backoff.Restart.Tries(in.wanted) {
		err := s.attempt(in)
		if in.wanted.Err() != nil {
			break
		}
		if s.host.process.conn.IsClosed() {
			return err
		}
		if cause := fmt.Sprint(err); cause != logged {
			logged = cause
			in.config.Logger.Error("the bot has failed; retrying", "error", err)
		}
	}
	return nil
}

func (s *seat) attempt(in *instance) error {
	leave := s.host.openings.enter(in.wanted)
	ctx, cancel := context.WithTimeout(in.wanted, limits.BotStart)
	b, err := s.open(ctx, in)
	cancel()
	leave()
	if err != nil {
		return err
	}
	in.config.Logger.Info("the bot is ready")
	if err = b.run(in.wanted); in.wanted.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		in.failure = err
		in.bot.Store(nil)
	}
	return err
}

// refuse records why new settings were not taken.
func (s *seat) refuse(reason error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refused = reason
}

// settings returns the latest that were taken, if any were.
func (s *seat) settings() (Config, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == nil {
		return Config{}, false
	}
	return s.latest.config, true
}

func (s *seat) failureOf(in *instance) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return in.failure
}

// running returns the bot, or why there is none.
func (s *seat) running() (*bot, error) {
	in := s.serving.Load()
	if in == nil {
		return nil, errFailed
	}
	if b := in.bot.Load(); b != nil {
		return b, nil
	}
	if s.failureOf(in) != nil {
		return nil, errFailed
	}
	return nil, errStarting
}

// awaitBot lets a request that comes a moment early succeed.
func (s *seat) awaitBot() (*httpapi.Bot, error) {
	b, err := s.running()
	if errors.Is(err, errStarting) {
		select {
		case <-s.serving.Load().tried:
		case <-time.After(limits.NATSTimeout / 2):
		}
		b, err = s.running()
	}
	if err != nil {
		return nil, err
	}
	return &b.Bot, nil
}

func (s *seat) ready() error {
	b, err := s.running()
	if err != nil {
		return err
	}
	if s.occupied.Err() != nil {
		return ops.ErrStopping
	}
	return b.store.Ready()
}

func (s *seat) measure() (metrics.State, error) {
	b, err := s.running()
	if err != nil {
		return metrics.State{}, err
	}
	return b.state()
}

// status is for the host's operator, so it names causes.
func (s *seat) status() api.BotStatus {
	status := api.BotStatus{Name: s.name, State: api.BotReady}
	notReady := s.ready()
	switch {
	case errors.Is(notReady, errFailed):
		status.State = api.BotFailed
		notReady = nil
	case errors.Is(notReady, errStarting):
		status.State = api.BotStarting
	case notReady != nil:
		status.State = api.BotUnready
	}
	if err := errors.Join(s.trouble(), notReady); err != nil {
		status.Error = err.Error()
	}
	return status
}

// trouble returns why the bot does not run with the settings that it was given last.
func (s *seat) trouble() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == nil {
		return s.refused
	}
	return errors.Join(s.refused, s.latest.failure)
}

// routes returns the bot's own handler.
func (s *seat) routes() (http.Handler, error) {
	if in := s.serving.Load(); in != nil {
		return in.handler, nil
	}
	return nil, errFailed
}

// openings staggers the starts of bots, since a server creates streams one at a time and a hundred at once would all time out.
type openings chan struct{}

// enter waits for a turn, or for ctx to end. The turn lapses by itself, so that a bot which hangs does not hold up the others.
func (o openings) enter(ctx context.Context) (leave func()) {
	select {
	case o <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	lapse := time.AfterFunc(limits.NATSTimeout/2, func() { <-o })
	return func() {
		if lapse.Stop() {
			<-o
		}
	}
}
