package follow

import (
	"context"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
)

// Await returns what became of a message, or false if ctx ends first. Meanwhile it passes on each event and tick.
// A message that has been erased counts as stopped, which is how an erase begins.
//
// Mark a message as a duplicate unless it was stored after [Start], since its turn's events may then be past.
func (f *Follower) Await(ctx context.Context, message chat.Ack, meanwhile func(Step)) (story.Verdict, bool) {
	w := waiter{Follower: f, judge: story.Judge{Key: f.key, Message: message.Seq}, after: message.Seq}
	if message.Duplicate {
		w.look(ctx)
	}
	ticker := time.NewTicker(limits.WaitCheck)
	defer ticker.Stop()
	for !w.decided {
		var step Step
		select {
		case step.Event = <-f.events:
			if step.Event.Kind.EndsTurn() {
				w.lookForOutcome(ctx)
			}
		case <-ticker.C:
			step.Tick = true
			w.check(ctx)
		case <-ctx.Done():
			return story.Verdict{}, false
		}
		if !w.decided {
			meanwhile(step)
		}
	}
	return w.verdict, true
}

// waiter shows a judge the entries that follow its message. After an error, the next read goes on from the same place.
type waiter struct {
	*Follower
	judge   story.Judge
	after   uint64
	verdict story.Verdict
	decided bool
}

func (w *waiter) apply(entry journal.Entry) {
	if !w.decided {
		w.after = entry.Seq
		w.verdict, w.decided = w.judge.Apply(entry)
	}
}

// look reads up to the end that the leader knows.
func (w *waiter) look(ctx context.Context) { _ = w.log.WalkAfter(ctx, w.key, w.after, w.apply) }

// lookForOutcome first asks any replica, which takes one request. One that is behind can only lack the verdict, and never has another.
func (w *waiter) lookForOutcome(ctx context.Context) {
	if reader, err := w.log.NewReader(); err == nil {
		page, _ := reader.Read(ctx, w.key, w.after+1)
		reader.Close()
		for _, entry := range page.Entries {
			w.apply(entry)
		}
	}
	if !w.decided {
		w.look(ctx)
	}
}

// check finds an outcome whose event was lost, or that the message is gone.
func (w *waiter) check(ctx context.Context) {
	w.look(ctx)
	if w.decided {
		return
	}
	if gone, _ := w.isGone(ctx, w.judge.Message); gone {
		w.verdict, w.decided = story.Verdict{Result: journal.Stopped}, true
	}
}
