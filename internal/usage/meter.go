package usage

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

const (
	// gatherFor is how long counts gather before they are stored.
	gatherFor = time.Second
	// storeEvery takes its place once a meter has stored storeBurst times in a row.
	storeEvery = 5 * time.Second
	storeBurst = 5
	// lastStoreTime is how long a worker that stops waits for NATS to take its counts.
	lastStoreTime = 2 * time.Second
)

// Config wires a meter.
type Config struct {
	Log    journal.Log
	Now    func() time.Time
	Logger *slog.Logger
	// DailyTokens is the budget, or 0 for none. Its day is that of Zone.
	DailyTokens int
	Zone        *time.Location
}

// Meter is one worker's part in the usage and the budget. It is safe for concurrent use.
type Meter struct {
	config  Config
	id      string
	changed chan struct{}

	// exchange is held while the meter talks to NATS or admits a call. It guards the three fields below.
	exchange chan struct{}
	sealed   []batch // not known to be stored, the oldest first
	batches  int     // how many have been sealed
	seen     sighting

	mu   sync.Mutex
	open []batch // still being counted into, one for each quarter of an hour
	own  spending
}

// NewMeter returns a meter that has counted nothing.
func NewMeter(config Config) *Meter {
	return &Meter{config: config, id: names.NewWorker(), changed: make(chan struct{}, 1), exchange: make(chan struct{}, 1)}
}

// Ended counts the turn that an outcome ends. One that only sends a say, or a reply again, ends none.
func (m *Meter) Ended(o journal.Outcome) {
	if o.Result == journal.Noted || o.Speaker != "" || o.Resends != 0 {
		return
	}
	m.count(func(c *Counts) {
		c.Turns++
		c.Outcomes[string(o.Result)]++
		c.Messages += len(o.Answers)
		c.Joined += max(len(o.Answers)-1, 0)
		if o.Cause == journal.OverBudget {
			c.OverBudget++
		}
		if o.Effects.Pause {
			c.Handovers++
		}
	})
}

// Discarded counts a discarded draft, and its tokens as wasted.
func (m *Meter) Discarded(draft journal.Draft) {
	m.count(func(c *Counts) {
		c.Discards++
		c.DiscardReasons[string(draft.Discarded)]++
		if wasted := draft.Usage(); wasted != nil {
			c.Wasted.Add(*wasted)
		}
	})
}

// Waited counts a delivered reply, given the time since its last message.
func (m *Meter) Waited(wait time.Duration) {
	m.count(func(c *Counts) { c.Waits.observe(wait) })
}

// count makes a change to the current quarter of an hour, with mu held, and sees to it that the change is stored.
func (m *Meter) count(change func(*Counts)) {
	now := m.config.Now().UTC()
	m.mu.Lock()
	defer m.mu.Unlock()
	change(m.openQuarter(now))
	m.signal()
}

func (m *Meter) openQuarter(now time.Time) *Counts {
	start := now.Truncate(quarter)
	if len(m.open) == 0 || !m.open[len(m.open)-1].start.Equal(start) {
		m.open = append(m.open, batch{start: start, Counts: noCounts()})
	}
	return &m.open[len(m.open)-1].Counts
}

func (m *Meter) signal() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// Run stores the counts now and then while there are any, and once more when ctx ends.
func (m *Meter) Run(ctx context.Context) {
	pace := rate.NewLimiter(rate.Every(storeEvery), storeBurst)
	for m.awaitChange(ctx) && backoff.Wait(ctx, max(gatherFor, pace.Reserve().Delay())) {
		if err := m.Store(ctx); err != nil {
			m.config.Logger.Debug("the usage must wait to be stored", "error", err)
			m.signal()
		}
		m.renewHolds()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastStoreTime)
	defer cancel()
	if err := m.Store(ctx); err != nil {
		m.config.Logger.Warn("the latest usage could not be stored", "error", err)
	}
}

func (m *Meter) awaitChange(ctx context.Context) bool {
	select {
	case <-m.changed:
		return true
	case <-ctx.Done():
		return false
	}
}

// Store adds what has been counted to the sheets. After an error it is kept for the next try.
func (m *Meter) Store(ctx context.Context) error { return m.exclusively(ctx, m.store) }

// exclusively holds the exchange for a function, and bounds the time of both.
func (m *Meter) exclusively(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	select {
	case m.exchange <- struct{}{}:
		defer func() { <-m.exchange }()
		return do(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// store seals nothing new until the earlier batches are through, so that an outage does not pile them up.
func (m *Meter) store(ctx context.Context) error {
	if err := m.storeSealed(ctx); err != nil {
		return err
	}
	m.seal()
	return m.storeSealed(ctx)
}

func (m *Meter) seal() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, b := range m.open {
		m.batches++
		b.number = m.batches
		m.sealed = append(m.sealed, b)
	}
	m.open = nil
	m.own.moved = 0
}

func (m *Meter) storeSealed(ctx context.Context) error {
	for len(m.sealed) > 0 {
		b := m.sealed[0]
		w := writer{Batch: b.number, At: m.config.Now().UTC(), Held: m.spending().held}
		if err := addBatch(ctx, m.config.Log, b, m.id, w); err != nil {
			return err
		}
		m.sealed = m.sealed[1:]
		m.seen = sighting{} // It lacks this batch.
	}
	return nil
}
