package worker

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// gatherFor is how long a message may wait to share its writes to the counter
// and the timer with the next ones.
const gatherFor = 100 * time.Millisecond

// debounce waits until the window is due, and keeps the counter and the timer current meanwhile.
func (c *conversation) debounce(ctx context.Context) error {
	// The log decides in the end, so a timer that is wrong must not hold it up for long.
	latest := c.w.Store.Now().Add(c.w.MaxWait)
	var gathered time.Time
	for !closed(c.w.draining) {
		if c.held.redelivered.Swap(false) {
			c.wait.Urgent = true // It may be back for a delivery, which waits for no window and no model.
		}
		now, arrivals := c.w.Store.Now(), c.held.after(c.announced)
		wake := c.due(arrivals, latest)
		if len(arrivals) > 0 {
			if gathered.IsZero() {
				gathered = now.Add(min(gatherFor, c.w.Quiet/2))
			}
			if wake = turn.Earlier(wake, gathered); !now.Before(wake) {
				if err := c.announce(ctx, arrivals); err != nil || c.held.newest() == 0 {
					return err
				}
				now, wake, gathered = c.w.Store.Now(), c.due(nil, latest), time.Time{}
			}
		}
		if !now.Before(wake) {
			return nil
		}
		select {
		case <-time.After(wake.Sub(now)):
		case <-c.held.wake:
		case <-c.w.draining:
		}
	}
	return errDraining
}

func (c *conversation) due(arrivals []turn.Arrival, latest time.Time) time.Time {
	window := c.w.Reset(c.window, c.counter.Value(), arrivals)
	return c.wait.With(c.w.Policy, arrivals).Until(turn.Earlier(window.Due, latest))
}

// announce advances the counter and resets the timer.
func (c *conversation) announce(ctx context.Context, arrivals []turn.Arrival) error {
	start, err := c.awaitStart()
	if err != nil {
		return err
	}
	defer start.Release()
	growStack()
	// The floor comes first, so that whatever it has passed is in the counter.
	floor := c.w.Store.Floor()
	var before kv.Counter
	err = c.writeCounter(ctx, func(counter kv.Counter) kv.Counter {
		before = counter
		return c.advance(counter, arrivals)
	})
	if err == nil && c.decider == nil {
		err = c.open(ctx, min(turn.FloorFor(before, c.w.Store.Confirm(floor)), arrivals[0].Seq-1), arrivals)
	}
	if err != nil {
		return err
	}
	c.announced, c.wait = arrivals[len(arrivals)-1].Seq, c.wait.With(c.w.Policy, arrivals)
	c.decider.Expect(c.announced)
	if c.settle(); c.announced <= c.counter.Value().Through {
		return nil
	}
	if before.Pending > 0 {
		c.w.peers.announce(c.key)
	}
	// A learned window is set under the lease, once the message has been read.
	if !c.w.Adaptive && slices.ContainsFunc(arrivals, func(a turn.Arrival) bool { return !a.Control }) {
		c.setTimer(c.w.Reset(c.window, c.counter.Value(), arrivals))
	}
	return nil
}

func (c *conversation) advance(counter kv.Counter, arrivals []turn.Arrival) kv.Counter {
	return turn.Witness(turn.Advance(counter, arrivals), arrivals, c.w.Store.Connected())
}

// writeCounter is the counter's only writer, and runs only on the conversation's own
// goroutine. It writes even what has not changed, because only a write proves a read current.
func (c *conversation) writeCounter(ctx context.Context, change func(kv.Counter) kv.Counter) error {
	counter, err := c.w.Store.WriteCounter(ctx, c.key, c.counter, func(counter kv.Counter) kv.Counter {
		if counter = change(counter); counter.Outcome == 0 && counter.Token == "" {
			counter.Token = strconv.FormatUint(rand.Uint64(), 36)
		}
		return counter
	})
	if err == nil && c.decider != nil {
		c.decider.Counted(counter)
	}
	return err
}

// open makes a decider that starts after the outcome that the counter names. If
// the log has no such outcome, the counter is reset and the whole log is read.
func (c *conversation) open(ctx context.Context, floor uint64, arrivals []turn.Arrival) error {
	decider := turn.New(c.w.policyFor(c.key), c.key, c.w.id)
	carried := c.w.carryovers.Take(string(c.key), time.Now()) // One that proves wrong must not be tried again.
	if counter := c.counter.Value(); counter.Outcome > 0 && !decider.Resume(floor, counter, carried, c.w.Store.Now()) {
		last, err := ledger.Load(counter.Outcome, carried.Last, func(seq uint64) (journal.Entry, error) { return c.w.log.Get(ctx, c.key, seq) })
		if err != nil && !errors.Is(err, journal.ErrNotFound) {
			return err
		}
		if !decider.Skip(floor, counter, last) {
			if err := c.writeCounter(ctx, func(kv.Counter) kv.Counter { return c.advance(kv.Counter{}, arrivals) }); err != nil {
				return err
			}
		}
	}
	decider.Counted(c.counter.Value())
	c.decider = decider
	return nil
}

// setTimer does not wait for the bucket, since the log also says when a window is due.
func (c *conversation) setTimer(window kv.Timer) {
	c.window = window
	c.w.putTimer(c.key, window)
	c.w.feed.Publish(c.key, feed.Event{Kind: feed.Waiting, At: c.w.Store.Now(), Due: window.Due})
}
