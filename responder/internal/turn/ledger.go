package turn

import (
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
)

// Input is a pending message.
type Input struct {
	Seq uint64
	At  time.Time
	journal.Message
}

// ledger is what the entries read so far add up to.
type ledger struct {
	next    uint64 // where the next read starts
	tail    uint64 // the last entry read
	last    ending
	pending []Input
	waste   waste
}

// ending is the last outcome, and how far its delivery has got.
type ending struct {
	seq      uint64
	outcome  journal.Outcome
	attempts int
	receipt  journal.Receipt // the latest, or zero
}

// waste is the drafts discarded since the last outcome.
type waste struct {
	drafts     []journal.Draft // the latest of them
	count      int
	superseded int
	usage      *journal.Usage
	reopened   time.Time
}

func (l *ledger) apply(entry journal.Entry) {
	l.next, l.tail = entry.Seq+1, entry.Seq
	switch body := entry.Body.(type) {
	case journal.Message:
		if entry.Seq > l.last.outcome.Through {
			l.pending = append(l.pending, Input{Seq: entry.Seq, At: entry.At, Message: body})
		}
	case journal.Outcome:
		if entry.Seq > l.last.seq {
			l.last, l.waste = ending{seq: entry.Seq, outcome: body, attempts: 1}, waste{}
			l.pending = slices.DeleteFunc(l.pending, func(in Input) bool { return in.Seq <= body.Through })
		}
	case journal.Discard:
		if body.After == l.last.seq {
			l.waste.add(body)
		}
	case journal.Attempt:
		if body.Reply == l.last.seq {
			l.last.attempts = body.Number
		}
	case journal.Receipt:
		if body.Reply == l.last.seq && l.last.owed() {
			l.last.receipt = body
		}
	}
}

func (w *waste) add(discard journal.Discard) {
	w.drafts = append(w.drafts, discard.Draft)
	w.drafts = w.drafts[max(0, len(w.drafts)-limits.DraftsKept):]
	w.count++
	w.usage = w.usage.Plus(discard.Draft.Usage())
	if discard.Draft.Discarded == journal.Superseded {
		w.superseded++
		w.reopened = discard.At
	}
}

// owed reports whether the outcome is a reply whose delivery has not ended.
func (e ending) owed() bool {
	return e.outcome.Result == journal.Replied && (e.receipt.Result == "" || !e.receipt.Final())
}

// batch is the oldest pending messages that fit one prompt. One that can never
// fit is alone in its batch.
func (l *ledger) batch() []Input {
	size := 0
	for i, in := range l.pending {
		size += len(in.Text)
		if tooLarge := in.CheckSize() != nil; tooLarge || size > limits.PromptText || i == limits.PromptMessages {
			return slices.Clone(l.pending[:max(i, 1)])
		}
	}
	return slices.Clone(l.pending)
}
