package intake

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Find checks that a conversation has a message. It reads the log only for one that NATS does not remember.
func (in *Intake) Find(ctx context.Context, key names.Key, id string) error {
	for _, has := range []func(context.Context, names.Key, string) (bool, error){in.log.Remembers, in.hasBySequence, in.hasLately} {
		switch found, err := has(ctx, key, id); {
		case err != nil:
			return unconfirmed(err)
		case found:
			return nil
		}
	}
	return fmt.Errorf("%w: the conversation has none with the id %q, or only a very old one; check both ids, or send the message first", ErrNotFound, id)
}

// hasBySequence finds a message that was stored without an id, since its default id says where it is.
func (in *Intake) hasBySequence(ctx context.Context, key names.Key, id string) (bool, error) {
	seq, _ := strconv.ParseUint(id[strings.LastIndexByte(id, '-')+1:], 10, 64)
	if seq == 0 || id != journal.DefaultID(seq) {
		return false, nil
	}
	entry, err := in.log.EntryOf(ctx, key, seq)
	return story.Mentions(entry, id), err
}

// hasLately looks at the open turn, and then back through the outcomes: all that the history rests on, and the latest of the others.
func (in *Intake) hasLately(ctx context.Context, key names.Key, id string) (found bool, err error) {
	var last journal.Outcome
	err = in.log.WalkTurn(ctx, key, 0, func(entry journal.Entry) {
		found = found || story.Mentions(entry, id)
		if outcome, ends := entry.Body.(journal.Outcome); ends {
			last = outcome
		}
	})
	for turns := 1; err == nil && !found && last.Previous > 0 && (turns < limits.TurnsSearched || last.Growth != nil); turns++ {
		var entry journal.Entry
		_, entry, err = in.log.Entry(ctx, last.Previous)
		last, _ = entry.Body.(journal.Outcome)
		found = story.Mentions(entry, id)
	}
	return found, err
}

// newerEdit returns, as a duplicate, a recent edit of the same message that was made after this one. It returns the zero ack if there is none.
func (in *Intake) newerEdit(ctx context.Context, key names.Key, edit journal.Control) (chat.Ack, error) {
	entries, err := in.log.Since(ctx, key, limits.EntriesSearched, func(entry journal.Entry) bool {
		m, _ := entry.Body.(journal.Message)
		return m.ID == edit.ID && m.Retry.Seq == 0
	})
	if err != nil {
		return chat.Ack{}, unconfirmed(err)
	}
	for _, entry := range slices.Backward(entries) {
		// An edit from the future does not count, or none could follow it.
		c, _ := entry.Body.(journal.Control)
		if c.Kind == journal.Edit && c.ID == edit.ID && c.Edited.After(edit.Edited) && !entry.IsFuture(c.Edited) {
			return chat.Ack{ID: edit.ID, Seq: entry.Seq, Duplicate: true}, nil
		}
	}
	return chat.Ack{}, nil
}
