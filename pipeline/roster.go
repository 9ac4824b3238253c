package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

// The methods in this file add, replace, find and remove a host's bots.

var errHasFolder = errors.New("this host's bots are those of the folder TURNGATE_BOTS; change its files")

// Set starts a bot, or replaces the one of that name with no message lost. The name is its namespace. It takes from
// the host only what a process has once, such as the storage and the listener, and the logger if it has none.
//
// Settings that are wrong change nothing. Otherwise Set returns the result of the first attempt to start. If that
// fails, or ctx ends first, the host keeps trying, and the bot that is to be replaced keeps running meanwhile.
func (h *Host) Set(ctx context.Context, name string, config Config) error {
	if h.config.Bots != "" {
		return errHasFolder
	}
	config, err := h.config.fromProgram(name, config)
	if err != nil {
		return err
	}
	s, in, err := h.admit(name, config)
	if err != nil {
		return err
	}
	select {
	case <-in.tried:
		return cmp.Or(s.failureOf(in), in.wanted.Err())
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (h *Host) admit(name string, config Config) (*seat, *instance, error) {
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.running.Err() != nil {
		return nil, nil, ops.ErrStopping
	}
	bots := h.settings()
	if clash, found := clashes(bots, map[string]Config{name: config})[name]; found {
		return nil, nil, clash
	}
	bots[name] = config
	h.process.watch.Expect(len(bots))
	s, in := h.start(name, config)
	return s, in, nil
}

// Remove stops a bot, and returns once it has drained. Its data stays, and is there if the name is set again.
func (h *Host) Remove(name string) error {
	if h.config.Bots != "" {
		return errHasFolder
	}
	h.changing.Lock()
	s := h.unseat(name)
	h.process.watch.Expect(len(h.allSeats()))
	h.changing.Unlock()
	if s == nil {
		return noSuchBot(name)
	}
	s.working.Wait()
	return nil
}

// Bot returns a bot as it runs now. Ask again after it has been replaced.
func (h *Host) Bot(name string) (*Bot, error) {
	s := h.seat(name)
	if s == nil {
		return nil, noSuchBot(name)
	}
	b, err := s.running()
	if err != nil {
		return nil, cmp.Or(s.trouble(), err)
	}
	return &Bot{bot: b}, nil
}

// Bots lists the bots by name, with their state. It asks NATS nothing.
func (h *Host) Bots() []api.BotStatus {
	all := []api.BotStatus{}
	for _, s := range h.allSeats() {
		all = append(all, s.status())
	}
	slices.SortFunc(all, func(a, b api.BotStatus) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (h *Host) routesOf(name string) (http.Handler, error) {
	listed := h.listed.Load()
	switch s := h.seat(name); {
	case s != nil:
		return s.routes()
	case !listed:
		return nil, errStarting
	default:
		return nil, noSuchBot(name)
	}
}

func noSuchBot(name string) error {
	return api.NewProblem(http.StatusNotFound, fmt.Sprintf("there is no bot %.70q; `turngate status` lists them", name))
}

func (h *Host) seat(name string) *seat {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.seats[name]
}

func (h *Host) allSeats() []*seat {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return slices.Collect(maps.Values(h.seats))
}

// settings returns those of each bot that has valid ones.
func (h *Host) settings() map[string]Config {
	all := map[string]Config{}
	for _, s := range h.allSeats() {
		if config, ok := s.settings(); ok {
			all[s.name] = config
		}
	}
	return all
}

// start gives a bot valid settings. Like all that changes a seat, it needs the lock on changes.
func (h *Host) start(name string, config Config) (*seat, *instance) {
	config.Logger = cmp.Or(config.Logger, h.config.Logger).With("bot", name)
	s := h.seatFor(name)
	in := s.prepare(config)
	h.add(s)
	s.working.Add(1)
	h.group.Go(func() error {
		defer s.working.Done()
		return s.keep(in)
	})
	return s, in
}

// seatFor returns a bot's seat, or a new one that requests do not reach until it is added.
func (h *Host) seatFor(name string) *seat {
	if s := h.seat(name); s != nil {
		return s
	}
	return h.newSeat(name, metrics.NewOfBot(name))
}

func (h *Host) add(s *seat) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.seats[s.name] = s
}

// unseat begins to stop a bot, and returns nil if there is none.
func (h *Host) unseat(name string) *seat {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.seats[name]
	if s != nil {
		delete(h.seats, name)
		s.vacate()
	}
	return s
}
