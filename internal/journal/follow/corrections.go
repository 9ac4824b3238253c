package follow

import (
	"context"
	"fmt"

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

// CheckFile returns [journal.ErrNoFile] for a file of a deleted message, which the log still has.
func CheckFile(ctx context.Context, log journal.Log, conversation string, id journal.FileID) error {
	key, err := names.KeyOf(conversation)
	if err != nil || id.Message == 0 {
		return journal.ErrNotKept
	}
	corrections, _, err := Corrections(ctx, log, key, id.Message-1)
	if corrections.Of(id.Message).Deleted {
		return fmt.Errorf("%w: its message has been deleted", journal.ErrNoFile)
	}
	return err
}
