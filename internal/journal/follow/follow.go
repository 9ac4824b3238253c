// Package follow reads the entries that package story tells, and follows a conversation as it goes on, from any worker.
//
// What a [Follower] reports of the log is complete and in order. Live events only say when to look, and it also looks
// now and then without one, so a lost event delays an entry and never hides it. It makes no consumer.
package follow

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Follower follows one conversation.
type Follower struct {
	log    journal.Log
	key    names.Key
	events <-chan feed.Event

	corrections Corrections
}

// Start subscribes to a conversation's live events until ctx ends. Call it before storing a message, to get all of its turn's.
func Start(ctx context.Context, log journal.Log, live feed.Feed, key names.Key) (*Follower, error) {
	events, err := live.Watch(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("cannot watch (%w); try again", err)
	}
	return &Follower{log: log, key: key, events: events}, nil
}

// Step is an entry of the log, a live event, a tick of the clock, or a restart.
type Step struct {
	Entry journal.Entry
	// Correction is what had become of the entry's message when the entry was read.
	Correction story.Correction
	Event      feed.Event
	Tick       bool
	Restart    *Restart
}

// Restart says that an erase has begun, or that the log no longer has the place that the follower had
// reached. Nothing that came before can be relied on, and the latest entries follow.
type Restart struct {
	// After is the sequence that they follow.
	After uint64
}

// Latest returns the entry that a conversation's latest entries follow, or 0 if it has no others.
func (f *Follower) Latest(ctx context.Context) (after uint64, err error) {
	latest, err := f.log.Since(ctx, f.key, limits.PageEntries+1, func(journal.Entry) bool { return false })
	if len(latest) <= limits.PageEntries {
		return 0, err
	}
	return latest[0].Seq, err
}

// All yields the entries that follow the one at after, each as it now reads, and the live events, until ctx ends.
// An event comes after the entries that it tells of.
func (f *Follower) All(ctx context.Context, after uint64) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		emit := func(step Step) {
			if ctx.Err() == nil && !yield(step) {
				stop()
			}
		}
		look := func() { _ = f.readCorrected(ctx, &after, emit) } // After an error, the next read goes on from the same place.
		ticker := time.NewTicker(limits.StreamCheck)
		defer ticker.Stop()
		for look(); ctx.Err() == nil; {
			select {
			case event := <-f.events:
				if event.Kind != feed.Delta && event.Kind != feed.Retracted {
					look()
				}
				emit(Step{Event: event})
			case <-ticker.C:
				look()
				emit(Step{Tick: true})
			case <-ctx.Done():
			}
		}
	}
}

// readCorrected emits what follows the cursor, and moves that along. It reads the entries once for their
// corrections and once to emit them, so that it need not hold them all.
func (f *Follower) readCorrected(ctx context.Context, cursor *uint64, emit func(Step)) error {
	corrections := &f.corrections
	err := corrections.Update(ctx, f.log, f.key, *cursor+1)
	if err == nil && corrections.Changed > *cursor {
		// Any earlier message may have the same id, and be one that a page must not learn of. A follower reads those once.
		err = corrections.Update(ctx, f.log, f.key, 1)
	}
	if err != nil {
		return err
	}
	switch gone, err := f.isGone(ctx, *cursor); {
	case err != nil:
		return err
	case gone:
		return f.restart(ctx, cursor, emit)
	case corrections.through <= *cursor:
		return nil
	case corrections.Erased > *cursor:
		*cursor = corrections.Erased
		emit(Step{Restart: &Restart{After: *cursor}})
	}
	return f.log.WalkAfter(ctx, f.key, *cursor, func(entry journal.Entry) {
		if entry.Seq <= corrections.through {
			*cursor = entry.Seq
			emit(Step{Entry: corrections.Correct(entry), Correction: corrections.Of(entry)})
		}
	})
}

func (f *Follower) restart(ctx context.Context, cursor *uint64, emit func(Step)) error {
	after, err := f.Latest(ctx)
	if err != nil {
		return err
	}
	*cursor = after
	f.corrections = Corrections{}
	emit(Step{Restart: &Restart{After: after}})
	return f.readCorrected(ctx, cursor, emit)
}

// isGone reports whether the conversation lacks the entry at seq. It never lacks its beginning, which is 0.
func (f *Follower) isGone(ctx context.Context, seq uint64) (bool, error) {
	if seq == 0 {
		return false, nil
	}
	owner, _, err := f.log.Entry(ctx, seq)
	return err == nil && owner != f.key, err
}
