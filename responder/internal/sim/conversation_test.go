package sim

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder/internal/turn"
)

const (
	gatherFor  = 100 * time.Millisecond
	longestHop = 2 * time.Millisecond
)

var (
	storeBackoff = backoff.Curve{First: 4 * time.Millisecond, Longest: 500 * time.Millisecond}
	leaseBackoff = backoff.Curve{First: 100 * time.Millisecond, Longest: 500 * time.Millisecond}

	errDraining = errors.New("the worker is stopping")
	errStuck    = errors.New("the log lacks an entry that it should have")
)

// conversation follows responder's conversation.go and debounce.go.
type conversation struct {
	*process
	w      *worker
	chat   *chat
	held   []*input // in log order
	nudged bool
	memory
}

// memory is what a worker forgets when it holds no more of a conversation's inputs.
type memory struct {
	turn      *turn.Decider
	counted   kv.Counter
	window    kv.Timer
	announced uint64
	wait      turn.Wait
	refusals  int
}

func (c *conversation) note(format string, args ...any) {
	c.w.note(c.w.id+" "+string(c.chat.key), format, args...)
}

// hop is the way to the store or back, on which anything may happen.
func (c *conversation) hop() {
	c.w.tempt(c.w, c.chat)
	c.sleep(c.w.upTo(longestHop))
}

func change[T any](c *conversation, key *cell[T], change func(T) (T, bool)) (T, error) {
	c.hop()
	value, err := key.change(c.w.world, c.w.id, func(value T) (T, bool) {
		value, wanted := change(value)
		if counter, ok := any(&value).(*kv.Counter); ok && counter.Outcome == 0 && counter.Token == "" {
			counter.Token = strconv.FormatUint(c.w.rng.Uint64(), 36)
		}
		return value, wanted
	})
	if counter, ok := any(value).(kv.Counter); ok && err == nil && c.turn != nil {
		c.turn.Counted(counter)
	}
	c.hop()
	return value, err
}

func (c *conversation) run() {
	for failures := 0; ; {
		for len(c.held) == 0 {
			c.memory, c.nudged = memory{}, false
			c.listen(never)
		}
		switch err := c.serve(); {
		case err == nil:
			failures = 0
		case c.w.draining:
			c.handBack(0)
		case errors.Is(err, errStuck):
			c.handBack(leaseTTL)
		default:
			failures++
			c.sleep(storeBackoff.Seeded(failures, c.w.rng.Uint64()))
		}
	}
}

func (c *conversation) serve() error {
	if err := c.debounce(); err != nil || len(c.held) == 0 {
		return err
	}
	tenure := &tenure{c: c}
	c.hop()
	lease, err := tenure.extend()
	if c.hop(); err != nil {
		return err
	}
	if now := c.w.time(); lease.Holder != c.w.id {
		c.w.reach("lease", "refused")
		c.refusals++
		c.wait.NotBefore = now.Add(min(leaseBackoff.Seeded(c.refusals, c.w.rng.Uint64()), lease.Expires.Sub(now)))
		return nil
	}
	tenure.keep()
	c.refusals, c.wait = 0, turn.Wait{NotBefore: c.wait.NotBefore}
	err = (&session{conversation: c, tenure: tenure}).run()
	tenure.release()
	return err
}

func (c *conversation) debounce() error {
	latest := c.w.time().Add(c.w.policy.MaxWait)
	var gathered time.Time
	for !c.w.draining {
		now, arrivals := c.w.time(), c.arrivalsAfter(c.announced)
		wake := c.due(arrivals, latest)
		if len(arrivals) > 0 {
			if gathered.IsZero() {
				gathered = now.Add(gatherFor)
			}
			if wake = turn.Earlier(wake, gathered); !now.Before(wake) {
				if err := c.announce(arrivals); err != nil || len(c.held) == 0 {
					return err
				}
				now, wake, gathered = c.w.time(), c.due(nil, latest), time.Time{}
			}
		}
		if !now.Before(wake) {
			return nil
		}
		c.listen(c.w.when(wake))
	}
	return errDraining
}

func (c *conversation) due(arrivals []turn.Arrival, latest time.Time) time.Time {
	window := c.w.policy.Reset(c.window, c.counted, arrivals)
	return c.wait.With(c.w.policy, arrivals).Until(turn.Earlier(window.Due, latest))
}

func (c *conversation) announce(arrivals []turn.Arrival) error {
	floor := min(c.w.consumer.floor(), arrivals[0].Seq-1)
	var busy bool
	counted, err := change(c, &c.chat.counter, func(counter kv.Counter) (kv.Counter, bool) {
		busy = counter.Pending > 0
		return turn.Advance(counter, arrivals), true
	})
	if err != nil {
		return err
	}
	if c.counted = counted; c.turn == nil {
		if err := c.open(floor, arrivals); err != nil {
			return err
		}
	}
	c.announced, c.wait = arrivals[len(arrivals)-1].Seq, c.wait.With(c.w.policy, arrivals)
	c.turn.Expect(c.announced)
	if c.settle(); c.announced <= c.counted.Through {
		return nil
	}
	if busy {
		c.w.nudgeOthers(c.chat)
	}
	if slices.ContainsFunc(arrivals, func(a turn.Arrival) bool { return !a.Control }) {
		c.setTimer(func(timer kv.Timer) kv.Timer { return c.w.policy.Reset(timer, c.counted, arrivals) })
	}
	return nil
}

func (c *conversation) open(floor uint64, arrivals []turn.Arrival) (err error) {
	t := turn.New(c.w.policy, c.chat.key, c.w.id)
	switch {
	case c.counted.Outcome == 0:
	case t.Skip(floor, c.counted, c.get(c.counted.Outcome)):
		if c.w.reach("counter", "followed"); c.w.trace != nil {
			c.note("starts from outcome #%d, with the floor at #%d", c.counted.Outcome, floor)
		}
	default:
		c.w.reach("counter", "reset")
		reset := func(kv.Counter) (kv.Counter, bool) { return turn.Advance(kv.Counter{}, arrivals), true }
		if c.counted, err = change(c, &c.chat.counter, reset); err != nil {
			return err
		}
	}
	t.Counted(c.counted)
	c.turn = t
	return nil
}

// get returns a zero entry if the replica has none at seq.
func (c *conversation) get(seq uint64) journal.Entry {
	if page := c.fetch(seq); len(page.Entries) > 0 && page.Entries[0].Seq == seq {
		return page.Entries[0]
	}
	return journal.Entry{}
}

func (c *conversation) fetch(from uint64) journal.Page {
	c.hop()
	page := c.chat.read(c.w.id, from)
	c.hop()
	return page
}

func (c *conversation) setTimer(reset func(kv.Timer) kv.Timer) {
	window, err := change(c, &c.chat.timer, func(timer kv.Timer) (kv.Timer, bool) { return reset(timer), true })
	if err != nil {
		window = reset(c.window)
	}
	c.window = window
}

func (c *conversation) settle() { c.acknowledgeThrough(c.turn.Settled()) }

func (c *conversation) acknowledgeThrough(seq uint64) {
	for _, in := range c.takeThrough(seq) {
		if c.w.trace != nil {
			c.note("acknowledges #%d", in.Seq)
		}
		if c.chat.check.acknowledged(in.Seq); !c.w.suffers(lostSignal, c.w.id) {
			c.w.consumer.acknowledge(in)
		}
	}
}

func (c *conversation) giveUp(through uint64, delay time.Duration) {
	for _, in := range c.takeThrough(through) {
		c.w.consumer.deliverAfter(in, max(delay, time.Millisecond))
	}
}

func (c *conversation) handBack(delay time.Duration) {
	c.giveUp(c.newest(), delay)
	c.memory = memory{}
}

// heldThrough counts the held inputs up to seq.
func (c *conversation) heldThrough(seq uint64) (n int) {
	for n < len(c.held) && c.held[n].Seq <= seq {
		n++
	}
	return n
}

func (c *conversation) takeThrough(seq uint64) (taken []*input) {
	n := c.heldThrough(seq)
	taken, c.held = c.held[:n], c.held[n:]
	return taken
}

func (c *conversation) arrivalsAfter(seq uint64) (arrivals []turn.Arrival) {
	for _, in := range c.held[c.heldThrough(seq):] {
		arrivals = append(arrivals, in.Arrival)
	}
	return arrivals
}

func (c *conversation) newest() uint64 {
	if len(c.held) == 0 {
		return 0
	}
	return c.held[len(c.held)-1].Seq
}
