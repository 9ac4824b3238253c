// Package ledger computes a conversation's state from its entries. It is pure.
//
// The state is the last outcome's snapshot plus the input that it has left open. So a
// reader gets the same state whether it starts from an outcome or from the beginning.
// A snapshot's history may be stored as its growth since the outcome before.
package ledger

import (
	"slices"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
)

// Ledger is the result of the entries applied so far. The zero value is an empty conversation.
type Ledger struct {
	State
	// Tail is the last entry applied.
	Tail  uint64
	Last  Ending
	Waste Waste
	// Claim is the current turn's latest claim, or nil.
	Claim *journal.Claim
	// Prepare is the current turn's open prepare, or nil.
	Prepare *Prepared

	notes     []string        // of the claims since the last outcome
	unsettled []journal.Entry // but for the says
	says      []Saying        // the unsettled ones, of which State has those that no erase has followed
	sayBytes  int             // the weight of all says so far
	shelves   bool
	whole     int // bytes of the unsettled messages that could be stubs, and are not
}

// Ending is the last outcome, and how far its delivery has got.
type Ending struct {
	Seq      uint64
	Outcome  journal.Outcome // with its History, also if it was stored as a growth
	Partial  bool            // that history lacks lines, because an outcome that it rests on is gone
	Attempts int
	Tried    uint64          // the entry that announced the latest attempt
	Receipt  journal.Receipt // the latest, or zero

	withReply []journal.Line // what [Ending.lines] has made, which a turn asks for several times
}

// Owed reports whether the outcome has a reply, a notice or a handover whose delivery has not ended.
func (e *Ending) Owed() bool {
	return e.Outcome.HasDelivery() && (e.Receipt.Result == "" || !e.Receipt.Final())
}

// Waste is the drafts discarded since the last outcome.
type Waste struct {
	Drafts     []journal.Draft // the latest of them
	Count      int
	Superseded int
	Usage      *chat.Usage
	// Reopened is when a discard last reopened the window. Early counts speculative discards since.
	Reopened time.Time
	Early    int
	// Refused counts the drafts whose commit was refused, and Refusal is the latest of those.
	Refused int
	Refusal []journal.Refusal
}

// New returns the ledger of an empty conversation, which keeps a history within a budget.
// Unlike the zero ledger, it leaves most of a large input in the log while that waits; see [journal.Shelved].
func New(budget Budget) *Ledger { return &Ledger{State: State{budget: budget}, shelves: true} }

// StartAfter moves an empty ledger past an outcome.
func (l *Ledger) StartAfter(last Ending) {
	l.Last = last
	l.recompute()
}

// Apply takes the conversation's next entry.
func (l *Ledger) Apply(entry journal.Entry) {
	l.Tail = entry.Seq
	switch body := entry.Body.(type) {
	case journal.Message, journal.Control, journal.Resend, journal.Transcript, journal.Bounce, journal.Wake:
		l.applyInput(entry)
	case journal.Say:
		if !l.Last.Outcome.Settles(entry) {
			l.applySay(entry, body)
		}
	case journal.Outcome:
		if entry.Seq > l.Last.Seq {
			l.applyOutcome(entry.Seq, &body)
		}
	case journal.Claim:
		if entry.Seq > l.Last.Seq && len(body.Covers) > 0 {
			l.Claim = &body
			if body.Note != "" {
				l.notes = newest(append(l.notes, body.Note))
			}
		}
	case journal.Prepare:
		if entry.Seq > l.Last.Seq {
			l.Prepare = &Prepared{Seq: entry.Seq, Prepare: body}
		}
	case journal.Discard:
		if body.Prepare != "" {
			l.Prepare = nil
		}
		if body.After == l.Last.Seq {
			l.Waste.add(body)
		}
	case journal.Attempt:
		if body.Reply == l.Last.Seq {
			l.Last.Attempts, l.Last.Tried = body.Number, entry.Seq
		}
	case journal.Receipt:
		if body.Reply == l.Last.Seq && l.Last.Owed() {
			l.Last.Receipt = body
			l.recompute() // The reply's line has the result.
		}
	}
}

func (l *Ledger) applyOutcome(seq uint64, o *journal.Outcome) {
	l.Last.advance(seq, o)
	l.Waste, l.Claim, l.Prepare, l.notes = Waste{}, nil, nil, nil
	l.unsettled = slices.DeleteFunc(l.unsettled, o.Settles)
	l.settleSays(o.Settled())
	l.countWhole()
	l.recompute()
}

func (l *Ledger) recompute() { l.State = l.At(l.Tail) }

func (l *Ledger) applyInput(entry journal.Entry) {
	if c, isControl := journal.ControlIn(entry.Body); isControl && l.Prepare != nil {
		l.countermand(c)
	}
	if l.Last.Outcome.Settles(entry) {
		return
	}
	if m, isMessage := entry.Body.(journal.Message); isMessage && l.shelves && m.Weight() > 0 {
		m = l.shelve(m)
		l.whole += wholeBytes(m)
		entry.Body = m
	}
	l.unsettled = append(l.unsettled, entry)
	l.apply(entry)
}

// At returns the state as it was at an entry since the last outcome's Through.
func (l *Ledger) At(seq uint64) State {
	o := &l.Last.Outcome
	state := State{History: l.budget.trim(l.Last.lines()), Pause: o.Pause, Recap: l.Last.recap(), Own: o.State, Wake: o.Wake, budget: l.budget, lastCall: o.LastCall()}
	state.Writers = o.Writers
	state.Wait = l.Last.wait()
	for _, entry := range l.unsettled {
		if entry.Seq > seq {
			break
		}
		state.apply(entry)
	}
	if says := l.says[:saysThrough(l.says, seq)]; len(says) > 0 {
		state.Says = says[saysThrough(says, state.erased):]
		state.Newest = max(state.Newest, says[len(says)-1].Seq)
	}
	return state
}

// Retried reports whether an operator has retried the last outcome's turn or delivery, or has dismissed its failure.
func (l *Ledger) Retried() bool {
	if l.Last.Outcome.IsOnlyHandover() {
		return slices.ContainsFunc(l.says, func(s Saying) bool { return s.Handover })
	}
	return slices.ContainsFunc(l.unsettled, func(entry journal.Entry) bool {
		switch body := entry.Body.(type) {
		case journal.Message:
			return entry.Seq > l.Last.Seq && slices.Contains(l.Last.Outcome.Answered(), body.ID)
		case journal.Wake:
			// After a reply, it is the next wake-up that this has asked for.
			return entry.Seq > l.Last.Seq && len(l.Last.Outcome.Answers) == 0 && l.Last.Outcome.Result == journal.Failed
		case journal.Resend:
			return body.Reply == l.Last.Seq
		case journal.Control:
			return body.Kind == journal.Dismiss && body.Failure == l.Last.Seq
		}
		return false
	})
}

func (w *Waste) add(discard journal.Discard) {
	w.Drafts = append(w.Drafts, discard.Draft)
	w.Drafts = w.Drafts[max(0, len(w.Drafts)-limits.DraftsKept):]
	w.Count++
	w.Usage = w.Usage.Plus(discard.Draft.Usage())
	switch d := discard.Draft; {
	case d.Discarded == journal.Early, d.Discarded == journal.Edited && d.Speculative && discard.At.Before(d.Closed):
		w.Early++
	case d.Discarded == journal.Refused:
		w.Refused, w.Refusal = w.Refused+1, discard.Refusal
	case d.Discarded == journal.Superseded:
		w.Superseded++
		fallthrough
	case d.Discarded == journal.Edited:
		w.Reopened, w.Early = discard.At, 0
	}
}
