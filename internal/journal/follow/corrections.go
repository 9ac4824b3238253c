package follow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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

// CorrectionsOf returns what has since been done to a run of a conversation's entries. Of what follows them, it reads only the corrections.
func CorrectionsOf(ctx context.Context, log journal.Log, key names.Key, entries []journal.Entry) (*story.Corrections, error) {
	var c story.Corrections
	if len(entries) == 0 {
		return &c, nil
	}
	first := entries[0].Seq
	known := slices.Clone(entries)
	for _, entry := range entries {
		if seq := story.FirstNeeded(entry); seq < entries[0].Seq {
			message, err := log.EntryOf(ctx, key, seq)
			if err != nil {
				return nil, err
			}
			known = append(known, message)
			first = min(first, seq)
		}
	}
	later, err := log.Corrections(ctx, key, first)
	known = append(known, later...)
	slices.SortFunc(known, func(a, b journal.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, entry := range slices.CompactFunc(known, func(a, b journal.Entry) bool { return a.Seq == b.Seq }) {
		c.Note(entry)
	}
	return &c, err
}

// CheckFile returns [journal.ErrNoFile] for a file of a deleted message, which the log still has.
func CheckFile(ctx context.Context, log journal.Log, conversation string, id journal.FileID) error {
	key, err := names.KeyOf(conversation)
	if err != nil || id.Message == 0 {
		return journal.ErrNotKept
	}
	message, err := log.EntryOf(ctx, key, id.Message)
	if err != nil || message.Body == nil {
		return cmp.Or(err, journal.ErrNotKept)
	}
	corrections, err := CorrectionsOf(ctx, log, key, []journal.Entry{message})
	if err == nil && corrections.Forgotten(message) {
		return fmt.Errorf("%w: its message has been deleted", journal.ErrNoFile)
	}
	return err
}
