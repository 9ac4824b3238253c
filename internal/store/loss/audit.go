package loss

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

const (
	// auditStep is how many entries are read together.
	auditStep = 256
	// auditTime is how long one check goes on with an audit. The next takes it up from there.
	auditTime = 500 * time.Millisecond
	// mostUnmarked is the longest log that is audited from its start.
	mostUnmarked = 10_000
)

// audit is how far a worker trusts the counters.
//
// An input is acknowledged only after its turn is in the counter, or the counter has it open. So while the bucket stays the same one, it covers the
// log up to the consumer's ack floor. Workers keep a recent floor in the bucket itself, where it goes back with the
// counters. Whenever the bucket may have been replaced, each entry after that floor is held against its counter.
type audit struct {
	floor Floor
	// doubted is where the chat stream ended when the bucket was last in doubt.
	doubted uint64
	// marksRevision is the one that the marks had after the last check.
	marksRevision uint64
}

// checkCounters reports whether the counters have gone back, and otherwise raises the floor as far as it can.
func (m *Monitor) checkCounters(ctx context.Context, known shared, found sightings, ackFloor uint64, thorough bool) (wentBack bool, err error) {
	if !m.Fence.Holds(m.audit.floor) {
		return true, nil
	}
	// Other workers' writes may have used up the revisions that were lost, but a key that has gone back still shows it.
	isMissing, err := m.missesLatestWrite(ctx)
	if err != nil {
		return false, err
	}
	if thorough || isMissing || known.marksRevision < m.audit.marksRevision {
		m.audit.floor.Seq = min(m.audit.floor.Seq, known.marks.floor(m.Namespace))
		m.audit.doubted = found.of(m.Namespace.ChatStream()).last.Seq
		// A bucket with no marks is new, or from the namespace's first seconds. Either way it has little to keep.
		_, isMarked := known.marks[m.Namespace.ChatStream()]
		if !isMarked && ackFloor > mostUnmarked {
			return true, nil
		}
		if !isMarked && ackFloor > 0 {
			signal(m.wiped)
		}
	}
	return m.advance(ctx, ackFloor)
}

// missesLatestWrite reports whether the counter that this worker wrote last is older now, or is gone.
func (m *Monitor) missesLatestWrite(ctx context.Context) (bool, error) {
	latest := m.Fence.takeLatest()
	if latest.revision == 0 {
		return false, nil
	}
	_, revision, err := m.Counter(ctx, latest.key)
	return revision < latest.revision, err
}

// advance moves the floor towards the ack floor. It stops and returns true at a counter that has gone back.
func (m *Monitor) advance(ctx context.Context, ackFloor uint64) (wentBack bool, err error) {
	floor, doubted := &m.audit.floor, m.audit.doubted
	for began := time.Now(); floor.Seq < min(ackFloor, doubted); {
		if time.Since(began) > auditTime {
			return false, nil
		}
		step := stream.Range{First: floor.Seq + 1, Last: min(floor.Seq+auditStep, ackFloor, doubted)}
		if wentBack, err := m.auditRange(ctx, step); wentBack || err != nil {
			return wentBack, err
		}
		floor.Seq = step.Last
	}
	floor.Seq = ackFloor
	return false, nil
}

// auditRange reports whether any counter lacks a turn that an acknowledged range of the log has.
func (m *Monitor) auditRange(ctx context.Context, acknowledged stream.Range) (wentBack bool, err error) {
	logs, err := m.readRange(ctx, acknowledged)
	if err != nil {
		return false, err
	}
	behind, err := inParallel(ctx, slices.Collect(maps.Keys(logs)), func(ctx context.Context, key names.Key) (bool, error) {
		counter, _, err := m.Counter(ctx, key)
		return slices.ContainsFunc(logs[key], func(entry journal.Entry) bool { return lacks(counter, entry) }), err
	})
	return slices.Contains(behind, true), err
}

// lacks reports whether a counter is from before an entry that the ack floor has passed.
// One that has open input is not, since its conversation may be parked, and its next turn reads all that follows its outcome.
func lacks(counter journal.Counter, entry journal.Entry) bool {
	if counter.HasOpenInput() {
		return false
	}
	switch body := entry.Body.(type) {
	case journal.Outcome:
		return namesEarlier(counter, entry.Seq)
	case journal.Receipt:
		return namesEarlier(counter, body.Reply)
	}
	return journal.IsInput(entry.Body) && counter.Outcome > 0 && counter.Through < entry.Seq
}
