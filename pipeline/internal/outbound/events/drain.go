package events

import (
	"context"
	"errors"
	"time"

	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/responder"
)

// drainer is the goroutine that sees one conversation's queue emptied.
type drainer struct {
	*sender
	waiting *queues
	key     names.Key

	current     pending            // zero between two entries
	sent        int                // of the current entry's events
	erased      bool               // An erasure has been posted, so the conversation's id must not stay in a file.
	corrections follow.Corrections // They are kept for the whole queue, which is then read only once for them.
}

// run sends the conversation's entries one after another, until it has no more or ctx ends.
func (d *drainer) run(ctx context.Context) {
	for failures := 0; ctx.Err() == nil && !d.waiting.closeIfEmpty(d.key); {
		err := d.step(ctx, failures > 0)
		if err == nil || ctx.Err() != nil {
			failures = 0
			continue
		}
		failures++
		d.warnings.Do(func() {
			d.Logger.Warn("an event has not reached the observer; retrying", "conversation", d.key.Conversation(), "seq", d.current.seq, "error", err)
		})
		wait := backoff.Service.Delay(failures)
		if hint, ok := errors.AsType[*responder.RetryHint](err); ok {
			wait = max(wait, min(hint.Wait, limits.EventRetryAfter))
		}
		d.rest(ctx, wait)
	}
}

// step makes one attempt at the next entry. It reads only once it has a
// slot, so that few bodies are in memory however many conversations wait.
func (d *drainer) step(ctx context.Context, isRetry bool) error {
	var request fair.Request
	if isRetry {
		request.Class = fair.Background
	}
	slot, err := d.slots.Acquire(ctx, request)
	if err != nil {
		return err
	}
	defer slot.Release()
	if d.current.seq == 0 {
		if d.current, err = d.next(ctx); err != nil || d.current.seq == 0 {
			return err
		}
	}
	if d.waiting.isHog(d.key) {
		d.park(ctx)
	}
	if err := d.attempt(ctx, slot, d.current, &d.corrections, &d.sent); err != nil {
		return err
	}
	d.finish(ctx)
	return nil
}

// next returns the entry to post, or the zero one if it has only tidied up.
func (d *drainer) next(ctx context.Context) (pending, error) {
	q := d.waiting.look(d.key)
	switch {
	case q.from > 0:
		return d.nextParked(ctx, q)
	case q.bookmarked:
		return pending{}, d.removeBookmark(ctx)
	default:
		return q.held[0], nil
	}
}

func (d *drainer) removeBookmark(ctx context.Context) error {
	err := d.Log.RemoveBookmark(ctx, d.key)
	if err == nil && d.erased {
		err = d.Log.OverwriteBookmarks(ctx, d.key)
	}
	if err == nil {
		d.waiting.forgetBookmark(d.key)
	}
	return err
}

// nextParked looks in the log, and unparks the conversation once that has no more for it.
func (d *drainer) nextParked(ctx context.Context, q queue) (pending, error) {
	seq, err := d.Log.NextObserved(ctx, d.key, q.from)
	if err == nil && seq == 0 {
		// The leader's "none" counts only if it had stored all that the consumer has delivered.
		if err = d.confirmStored(ctx, q.through); err == nil {
			seq, err = d.Log.NextObserved(ctx, d.key, q.from)
		}
	}
	switch {
	case err != nil:
		return pending{}, err
	case seq == 0 || seq > q.through:
		d.waiting.unpark(d.key, q.through)
		return pending{}, nil
	case len(q.held) > 0 && q.held[0].seq < seq:
		return q.held[0], nil
	default:
		return pending{key: d.key, seq: seq}, nil
	}
}

// finish records that the current entry is done. Waiting for that keeps a crash from repeating more than one entry of a conversation.
func (d *drainer) finish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limits.NATSTimeout)
	defer cancel()
	if d.waiting.finish(d.current) {
		_ = d.current.msg.DoubleAck(ctx) // If this is lost, the entry comes again and is acknowledged then.
	} else {
		_ = d.Log.SetBookmark(ctx, d.key, d.current.seq+1) // One that lags only repeats events after a crash.
	}
	d.erased = d.erased || d.current.erasure
	d.current, d.sent = pending{}, 0
}

// rest waits for the next attempt, and parks the conversation meanwhile if others need the room.
func (d *drainer) rest(ctx context.Context, wait time.Duration) {
	over := time.After(wait)
	for crowded := d.waiting.whenCrowded(); ; crowded = nil {
		select {
		case <-crowded:
			d.park(ctx)
		case <-over:
			return
		case <-ctx.Done():
			return
		}
	}
}

// park replaces the held entries with a bookmark at the current one. If that cannot be stored, they stay held.
func (d *drainer) park(ctx context.Context) {
	if d.current.seq == 0 || !d.waiting.reserveBookmark(d.key) || d.Log.SetBookmark(ctx, d.key, d.current.seq) != nil {
		return
	}
	for _, p := range d.waiting.park(d.key, d.current.seq) {
		_ = p.msg.Ack() // If this is lost, the entry comes again and is acknowledged then.
	}
}
