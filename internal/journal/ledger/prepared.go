package ledger

import (
	"slices"

	"github.com/turngate/turngate/internal/ballot"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
)

// Prepared is a prepare that has neither its outcome nor its discard.
type Prepared struct {
	Seq uint64
	journal.Prepare
	// Countermand is why its documents should no longer be written, or empty.
	Countermand journal.Reason
}

// countermand notes a control that would have discarded the prepared draft. It comes before the control is applied.
func (l *Ledger) countermand(c journal.Control) {
	p := *l.Prepare
	covered := slices.ContainsFunc(l.Pending, func(in Input) bool { return in.ID == c.ID && slices.Contains(p.Covers, in.Seq) })
	switch {
	case c.Kind == journal.Stop, c.Kind == journal.PauseControl, c.Erases():
		p.Countermand = journal.Halted
	case c.Kind == journal.Edit, c.Kind == journal.Delete, c.Kind == journal.Reset:
		if p.Countermand == "" && (covered || l.Claim == nil) {
			p.Countermand = journal.Edited
		}
	}
	l.Prepare = &p
}

// Ballot asks for the decision on the open prepare. The turn's id is left to the caller.
func (l *Ledger) Ballot(key names.Key) ballot.Ballot {
	b := ballot.Ballot{Conversation: string(key), Prepare: l.Prepare.ID, Decided: l.Prepare.Decided}
	if inputs := l.Unsettled(l.Prepare.Covers); len(inputs) > 0 {
		first, last := inputs[0], inputs[len(inputs)-1]
		b.First = ballot.Mark{Seq: first.Seq, At: first.At}
		b.Last = ballot.Mark{Seq: last.Seq, At: last.At}
	}
	return b
}
