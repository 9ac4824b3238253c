package journal

import (
	"context"

	"github.com/turngate/turngate/internal/names"
)

// Trail leads from an outcome to the corrections before it, so that whoever shows an old entry need not read all that follows it.
type Trail struct {
	// Corrections is those that the outcome deals with.
	Corrections []uint64 `json:"corrections,omitempty"`
	// Clear is the sequence from which no earlier outcome has any. The entry just before it is the next outcome on the trail.
	// It is 0 in an outcome that has no trail, as in formats 1 and 2.
	Clear uint64 `json:"clear"`
	// Broken says that it has none because its corrections were too many to list.
	Broken bool `json:"broken,omitempty"`
}

// IsCorrection reports whether a body takes back something that came before it.
func IsCorrection(body Body) bool {
	c, _ := body.(Control)
	return c.Kind == Edit || c.Kind == Delete || c.Kind == Reset || c.Failure > 0
}

// Corrections returns a conversation's corrections that follow the sequence after, in no order, and some perhaps twice.
func (l Log) Corrections(ctx context.Context, key names.Key, after uint64) (found []Entry, err error) {
	collect := func(entry Entry) {
		if entry.Seq > after && IsCorrection(entry.Body) {
			found = append(found, entry)
		}
	}
	var last uint64
	err = l.WalkTurn(ctx, key, 0, func(entry Entry) {
		collect(entry)
		if _, ends := entry.Body.(Outcome); ends {
			last = entry.Seq
		}
	})
	for err == nil && last > after {
		last, err = l.followTrail(ctx, key, last, after, collect)
	}
	return found, err
}

// followTrail visits the corrections of the outcome at seq, and returns the next outcome on the trail, or 0.
// If the trail breaks off, it visits every entry between after and seq instead.
func (l Log) followTrail(ctx context.Context, key names.Key, seq, after uint64, visit func(Entry)) (next uint64, err error) {
	entry, err := l.EntryOf(ctx, key, seq)
	if err != nil {
		return 0, err
	}
	outcome, _ := entry.Body.(Outcome)
	if outcome.Trail.Clear == 0 || outcome.Trail.Clear > seq {
		return 0, l.walk(ctx, key, seq, visit, func(*Reader, uint64) (uint64, error) { return after + 1, nil })
	}
	for _, at := range outcome.Trail.Corrections {
		correction, err := l.EntryOf(ctx, key, at)
		if err != nil {
			return 0, err
		}
		visit(correction)
	}
	return outcome.Trail.Clear - 1, nil
}
