// Package loss notices entries that storage acknowledged and then lost. It keeps a
// report of them, which workers share and operators see, and it repairs the state
// that rested on them, so that all that survived is answered. It also finds how far turns
// may trust the counters, and wipes counters that have been put back to an earlier state.
//
// It asks NATS, and reads none of its files. docs/failures.md says which losses that finds.
package loss

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

const (
	// Advice goes with every report of a loss.
	Advice = "restore a backup to get back what it holds, or carry on without the entries; docs/failures.md explains both"

	// marksKey is where the counters have the marks, so that they go back together. No conversation's key has a dot.
	marksKey names.Key = "storage.marks"

	reportedFor = 7 * 24 * time.Hour
	// mostKept bounds the report on a disk that keeps failing.
	mostKept = 50
)

// Loss is entries of one stream that were stored and are gone.
type Loss struct {
	Stream string `json:"stream"`
	// Entries is about how many are gone.
	Entries uint64 `json:"entries"`
	// First is the sequence of the first that is gone, if the stream has lost its end. Entries is then a lower bound.
	First uint64 `json:"first,omitempty"`
	// Bytes is how much NATS cut from the stream's files because it was damaged, or 0.
	Bytes uint64 `json:"bytes,omitempty"`
	// Cause is what showed the loss.
	Cause   string    `json:"cause"`
	Noticed time.Time `json:"noticed"`
}

// String says what was lost, in one line.
func (l Loss) String() string {
	if l.First > 0 {
		return fmt.Sprintf("%s lost at least %d of its entries, from sequence %d on: %s", l.Stream, l.Entries, l.First, l.Cause)
	}
	return fmt.Sprintf("%s lost about %d of its entries: %s", l.Stream, l.Entries, l.Cause)
}

// report is a namespace's losses. It is stored as a note of the chat stream.
type report struct {
	// Losses has the oldest first.
	Losses []Loss `json:"losses,omitempty"`
	// Versions is the number that every new version of a document must be above.
	Versions uint64 `json:"versions,omitempty"`
	// CountersCut is the last cut in the counters that has been dealt with.
	CountersCut uint64 `json:"counters_cut,omitempty"`
	// Repaired is the last loss after which a worker has finished its repairs, by when it was noticed.
	Repaired time.Time `json:"repaired,omitzero"`
}

// Recent returns a namespace's losses of the last seven days, the oldest first.
func Recent(ctx context.Context, log journal.Log) ([]Loss, error) {
	r, _, err := loadReport(ctx, log)
	return r.after(time.Now().Add(-reportedFor)), err
}

// loadReport also returns the report's revision. One that is missing or unreadable is empty.
func loadReport(ctx context.Context, log journal.Log) (report, uint64, error) {
	data, revision, err := log.Note(ctx, names.Losses)
	return stream.JSONOrZero[report](data), revision, err
}

// save returns the new revision.
func (r report) save(ctx context.Context, log journal.Log, revision uint64) (uint64, error) {
	data, _ := json.Marshal(r) // No field can fail.
	return log.SetNote(ctx, names.Losses, data, revision)
}

// with returns the report with one more loss.
func (r report) with(l Loss) report {
	r.Losses = append(slices.Clone(r.Losses[max(0, len(r.Losses)+1-mostKept):]), l)
	return r
}

// after returns the losses that were noticed after then.
func (r report) after(then time.Time) []Loss {
	return slices.DeleteFunc(slices.Clone(r.Losses), func(l Loss) bool { return !l.Noticed.After(then) })
}

// latest returns when the last loss was noticed, or the zero time.
func (r report) latest() time.Time {
	if len(r.Losses) == 0 {
		return time.Time{}
	}
	return r.Losses[len(r.Losses)-1].Noticed
}
