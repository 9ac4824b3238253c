package loss

import (
	"context"
	"sync"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
)

// Fence notices counters that go back under a running worker, from the answers to writes that turns make anyway.
// A bucket's revisions only grow, so a write that gets a revision which was known before it began has gone to a
// bucket that was put back. That is a breach. A Fence is safe for concurrent use.
type Fence struct {
	breached chan struct{}

	mu       sync.Mutex
	reached  uint64  // the highest revision that the bucket is known to have had
	latest   written // this worker's last write, until a check has found it again
	breaches uint64
}

// written is a key that is known to have had a revision.
type written struct {
	key      names.Key
	revision uint64
}

// Floor is a position in the chat stream up to which the counters were found to cover every finished turn.
type Floor struct {
	Seq      uint64
	breaches uint64 // that had been repaired by then
}

// Breached signals that the counters have gone back, so that the next check should not wait.
func (f *Fence) Breached() <-chan struct{} { return f.breached }

// Holds reports whether no breach has come since a floor was found.
func (f *Fence) Holds(floor Floor) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.breaches == floor.breaches
}

func (f *Fence) highest() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.reached
}

// raise takes a revision that the bucket has had.
func (f *Fence) raise(revision uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reached = max(f.reached, revision)
}

// record takes a write that has succeeded, and whether it showed a breach.
func (f *Fence) record(w written, isBreach bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if w.revision > f.reached {
		f.reached, f.latest = w.revision, w
	}
	if isBreach {
		f.breaches++
		signal(f.breached)
	}
}

// signal leaves a signal in a channel, unless that has one already.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// takeLatest returns the last write since the previous call, or the zero one.
func (f *Fence) takeLatest() written {
	f.mu.Lock()
	defer f.mu.Unlock()
	latest := f.latest
	f.latest = written{}
	return latest
}

// reset forgets the bucket's former revisions, and returns a floor for counters that have been wiped. No turn may be running.
func (f *Fence) reset() Floor {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reached, f.latest = 0, written{}
	return Floor{breaches: f.breaches}
}

// Cell is a conversation's counter. Package kv describes its methods.
type Cell interface {
	Value() journal.Counter
	Revision() uint64
	Change(ctx context.Context, change func(journal.Counter) (journal.Counter, bool)) (journal.Counter, error)
}

// Write replaces a counter with what change makes of it.
// It is also a breach if the counter that it replaces names an earlier outcome than the cell remembers.
func (f *Fence) Write(ctx context.Context, key names.Key, cell Cell, change func(journal.Counter) journal.Counter) (journal.Counter, error) {
	remembered, highest := cell.Value().Outcome, f.highest()
	var wentBack bool
	counter, err := cell.Change(ctx, func(current journal.Counter) (journal.Counter, bool) {
		wentBack = namesEarlier(current, remembered) // An old read leads to another call, so only the last one counts.
		return change(current), true
	})
	if err == nil {
		f.record(written{key, cell.Revision()}, wentBack || cell.Revision() <= highest)
	}
	return counter, err
}

// namesEarlier reports whether a counter would have a turn start before an outcome. One that names none has the whole log read.
func namesEarlier(counter journal.Counter, outcome uint64) bool {
	return 0 < counter.Outcome && counter.Outcome < outcome
}
