package loss

import (
	"context"
	"sync"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/kv"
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

// NewFence returns a fence that knows no revision yet.
func NewFence() *Fence { return &Fence{breached: make(chan struct{}, 1)} }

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
		select {
		case f.breached <- struct{}{}:
		default:
		}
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

// Counter is a conversation's counter whose writes pass a [Fence]. It is not safe for concurrent use.
type Counter struct {
	cell  *kv.Cell[kv.Counter]
	key   names.Key
	fence *Fence
}

// Counter returns a conversation's counter.
func (f *Fence) Counter(buckets *kv.Buckets, key names.Key) *Counter {
	return &Counter{cell: buckets.Counter(string(key)), key: key, fence: f}
}

// Value is [kv.Cell.Value].
func (c *Counter) Value() kv.Counter { return c.cell.Value() }

// Change is [kv.Cell.Change]. It is also a breach if the counter that it replaces names an earlier outcome than it once did.
func (c *Counter) Change(ctx context.Context, change func(kv.Counter) (kv.Counter, bool)) (kv.Counter, error) {
	remembered, highest := c.cell.Value(), c.fence.highest()
	var replaced kv.Counter
	var wrote bool
	counter, err := c.cell.Change(ctx, func(current kv.Counter) (next kv.Counter, _ bool) {
		replaced = current
		next, wrote = change(current)
		return next, wrote
	})
	if err == nil && wrote {
		revision := c.cell.Revision()
		c.fence.record(written{c.key, revision}, revision <= highest || namesEarlier(replaced, remembered.Outcome))
	}
	return counter, err
}

// namesEarlier reports whether a counter would have a turn start before an outcome. One that names none has the whole log read.
func namesEarlier(counter kv.Counter, outcome uint64) bool {
	return 0 < counter.Outcome && counter.Outcome < outcome
}
