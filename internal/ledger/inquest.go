package ledger

import (
	"errors"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
)

// Why a failure cannot be retried yet.
var (
	ErrPaused = errors.New("the conversation is paused; resume it first")
	ErrInTurn = errors.New("the conversation is in the middle of a turn; retry when that has ended")
)

// Inquest is what a conversation's entries say about the outcome at Seq, whose turn or delivery failed.
type Inquest struct {
	Seq uint64

	log      Ledger
	outcome  journal.Outcome
	messages []Input // with the edits and deletes since
	parts    []journal.Part
	resent   bool
}

// Remedy is what a retry appends: the messages of a failed turn, or a request to
// send a reply again. It is empty if there is nothing left to do.
type Remedy struct {
	Reopen []Input
	Resend *journal.Resend
	// After is the entry that Resend must follow, so that it comes between turns and two operators cannot both do it.
	After uint64
}

// Apply takes the conversation's next entry.
func (q *Inquest) Apply(entry journal.Entry) {
	switch body := entry.Body.(type) {
	case journal.Outcome:
		if entry.Seq == q.Seq {
			q.outcome = body
			q.messages = slices.DeleteFunc(slices.Clone(q.log.Pending), func(in Input) bool { return !slices.Contains(body.Covers, in.Seq) })
		}
	case journal.Control:
		i := slices.IndexFunc(q.messages, func(in Input) bool { return in.ID == body.ID })
		if i >= 0 && body.Kind == journal.Edit {
			q.messages[i].Text = body.Text
		} else if i >= 0 && body.Kind == journal.Delete {
			q.messages = slices.Delete(q.messages, i, i+1)
		}
	case journal.Receipt:
		if body.Reply == q.Seq {
			q.parts = body.Parts
		}
	case journal.Resend:
		q.resent = q.resent || body.Reply == q.Seq
	}
	q.log.Apply(entry)
}

// Remedy decides, after the last entry, how to retry.
func (q *Inquest) Remedy(now time.Time) (Remedy, error) {
	switch {
	case q.log.Pause.Holds(now):
		return Remedy{}, ErrPaused
	case q.outcome.Result != journal.Replied:
		return Remedy{Reopen: q.messages}, nil
	case q.resent:
		return Remedy{}, nil
	case q.log.Newest != 0 || q.log.Last.Owed():
		return Remedy{}, ErrInTurn
	}
	o := q.outcome
	sent := slices.DeleteFunc(slices.Clone(q.parts), func(p journal.Part) bool { return p.Result != journal.Delivered })
	again := journal.Outcome{ID: o.ID, Text: o.Text, Answers: o.Answers, Overtaken: o.Overtaken, Metadata: o.Metadata, Sent: sent}
	return Remedy{Resend: &journal.Resend{Reply: q.Seq, Outcome: again}, After: q.log.Tail}, nil
}
