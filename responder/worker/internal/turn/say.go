package turn

import (
	"cmp"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
)

// isTimeToSay reports whether a say is waiting, and nothing before it needs an outcome. The turn that
// it waits for takes later messages like any other, so a say never hides one from a draft.
func (t *Decider) isTimeToSay() bool {
	if len(t.log.Says) == 0 {
		return false
	}
	say := t.log.Says[0].Seq
	comesFirst := func(in ledger.Input) bool { return in.Seq < say }
	if end := t.log.EarlyEnd; end != nil && (end.Seq < say || slices.ContainsFunc(end.Inputs, comesFirst)) {
		return false
	}
	return !slices.ContainsFunc(t.log.Pending, comesFirst)
}

// said is the outcome that sends a say as a reply, or makes a handover unless its pause has ended since.
func (t *Decider) said(s ledger.Saying, now time.Time) *journal.Outcome {
	o := t.outcome(journal.Replied, nil, max(s.Seq, t.log.Last.Outcome.Through), now)
	o.ID, o.Unsaid = t.id(s.Seq, s.At), firstSay(t.log.Says[1:], o.Through)
	if s.Handover {
		o.Result, o.Handover = journal.Noted, t.log.Pause.Holds(now)
		return o
	}
	o.Speaker, o.Author = s.Role, s.Author
	o.Text, o.Extras, o.Metadata, o.Trace = s.Text, s.Extras, s.Metadata, s.Trace
	o.Answers = []string{cmp.Or(s.ID, journal.DefaultID(s.Seq))}
	if len(o.Wait) > 0 {
		o.Relieves = s.Relieves()
	}
	return o
}

// firstSay returns the sequence of the first of some says, or 0 if there is none up to through.
func firstSay(says []ledger.Saying, through uint64) uint64 {
	if len(says) == 0 || says[0].Seq > through {
		return 0
	}
	return says[0].Seq
}
