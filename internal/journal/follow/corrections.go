package follow

import (
	"context"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/names"
)

// Corrections reads the edits and deletes of the entries that follow the sequence after. They hold up to the entry through.
func Corrections(ctx context.Context, log journal.Log, key names.Key, after uint64) (c ledger.Corrections, through uint64, err error) {
	through = after
	err = log.WalkAfter(ctx, key, after, func(entry journal.Entry) {
		c.Note(entry)
		through = entry.Seq
	})
	return c, through, err
}
