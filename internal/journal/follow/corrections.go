package follow

import (
	"cmp"
	"context"
	"fmt"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/names"
)

// Corrections is those of one conversation, kept current by reading only what has been added. The zero value has read nothing.
type Corrections struct {
	story.Corrections
	from, through uint64
}

// Update makes c hold for the entries from a sequence on, up to the log's end.
func (c *Corrections) Update(ctx context.Context, log journal.Log, key names.Key, from uint64) error {
	if c.from == 0 || from < c.from {
		*c = Corrections{from: from, through: from - 1}
	}
	return log.WalkAfter(ctx, key, c.through, func(entry journal.Entry) {
		c.Note(entry)
		c.through = entry.Seq
	})
}

// CorrectionsOf returns what has since been done to a run of a conversation's entries.
func CorrectionsOf(ctx context.Context, log journal.Log, key names.Key, entries []journal.Entry) (*story.Corrections, error) {
	var c Corrections
	if len(entries) == 0 {
		return &c.Corrections, nil
	}
	from := entries[0].Seq
	for _, entry := range entries {
		from = min(from, story.FirstNeeded(entry))
	}
	return &c.Corrections, c.Update(ctx, log, key, from)
}

// CheckFile returns [journal.ErrNoFile] for a file of a deleted message, which the log still has.
func CheckFile(ctx context.Context, log journal.Log, conversation string, id journal.FileID) error {
	key, err := names.KeyOf(conversation)
	if err != nil || id.Message == 0 {
		return journal.ErrNotKept
	}
	owner, message, err := log.Entry(ctx, id.Message)
	if err != nil || owner != key {
		return cmp.Or(err, journal.ErrNotKept)
	}
	corrections, err := CorrectionsOf(ctx, log, key, []journal.Entry{message})
	if corrections.Forgotten(message) {
		return fmt.Errorf("%w: its message has been deleted", journal.ErrNoFile)
	}
	return err
}
