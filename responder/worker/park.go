package worker

import (
	"context"
	"time"

	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// longQueue is how many inputs behind a reply make it worth keeping their log in memory while more are coming.
const longQueue = 16

// retryWait is what a conversation remembers of its reply's last wait.
type retryWait struct {
	until  time.Time // of the latest short wait
	newest uint64    // the last input that was held when parking was put off
}

// postpone waits for a reply's next attempt. A short wait is spent in memory, unless many replies
// are failing. Any other is parked, so that a receiver that is down for hours costs nothing.
func (h *holder) postpone(ctx context.Context, step turn.Postpone) error {
	if err := h.indexWait(ctx, step.Queue); err != nil {
		return err
	}
	now := h.w.Store.Now()
	if h.waitsInMemory(step, now) {
		if step.Receipt.Retrying() {
			_ = h.w.log.AddRetrying(ctx, h.key, step.Receipt.Reply) // The next attempt that fails adds it again.
		}
		h.retry.until, h.wait.Postponed = step.Until, step.Until
		return nil
	}
	// Parking after each input of a flood would read the whole queue again for the next.
	if newest := h.held.newest(); step.Behind >= longQueue && newest > h.retry.newest {
		if h.retry.newest == 0 {
			_ = h.w.log.Park(ctx, h.key, step.Parked, step.Until) // It is only for listings, until the input is acknowledged.
		}
		h.retry.newest, h.wait.Postponed = newest, turn.Earlier(step.Until, now.Add(h.w.pulse()))
		return nil
	}
	return h.park(ctx, step)
}

func (h *holder) waitsInMemory(step turn.Postpone, now time.Time) bool {
	switch {
	case step.Until.Sub(now) > h.w.LeaseTTL:
		return false
	case !step.Receipt.Retrying(), h.retry.until.Equal(step.Until):
		return true
	default:
		return !step.Recalled && h.w.quickRetries.Allow()
	}
}

// park acknowledges the input that has been read, though its turns are not over. Two writes come first, and stand in for it.
// The alarm brings the conversation back to a worker. The counter shows that it has open input, so that no read skips that.
func (h *holder) park(ctx context.Context, step turn.Postpone) error {
	if step.Failure != nil {
		if err := h.w.log.AddFailure(ctx, h.key, *step.Failure); err != nil {
			return err
		}
	}
	arrivals := h.held.after(0)
	if err := h.writeCounter(ctx, func(counter kv.Counter) kv.Counter { return h.advance(counter, arrivals) }); err != nil {
		return err
	}
	if err := h.w.log.Park(ctx, h.key, step.Parked, step.Until); err != nil {
		return err
	}
	if !step.Recalled || !h.retry.until.IsZero() {
		_ = h.w.log.RemoveRetrying(ctx, h.key) // If it stays, the reply is counted twice until its delivery ends.
	}
	through := min(h.counter.Value().Version, h.decider.Position()-1)
	answer(h.w.acks, h.held.takeThrough(through), acknowledge)
	h.wait.Postponed = h.w.Store.Now() // What has come meanwhile needs no model yet.
	return nil
}
