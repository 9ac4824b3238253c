package turn

import (
	"cmp"
	"slices"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// prepare stores an answer whose documents are still to be written. Its condition proves it fresh, as an outcome's would.
func (t *Decider) prepare(d *draft, now time.Time) Prepare {
	p := journal.Prepare{ID: t.id(t.log.Tail, now)[len(turnPrefix):][:12], Through: t.through(d.inputs), Draft: d.record, Answer: d.result().Answer}
	p.Covers, _ = identify(d.inputs)
	return Prepare{Record: p, After: t.log.Tail}
}

// nextForPrepare has the open prepare decided, whichever worker stored it, and then ends it.
func (t *Decider) nextForPrepare(now time.Time) Step {
	p := t.log.Prepare
	switch stub := t.nextStub(); {
	case t.decision == nil && t.lease == abandoned:
		return Yield{}
	case stub > 0:
		return Fetch{Seq: stub}
	case t.decision == nil:
		step := Decide{Ballot: t.log.Ballot(t.key)}
		step.Ballot.Turn = t.id(step.Ballot.First.Seq, step.Ballot.First.At)
		if p.Countermand == "" {
			step.Commit = t.commit
		}
		return step
	case t.decision.Written:
		o := t.finished(*p, Answer{Answer: p.Answer}, now)
		o.Effects.Commit = p.ID
		return t.end(o)
	case t.decision.Fault != nil && p.Countermand == "":
		return t.end(t.unwritable(*p, now))
	}
	discard := journal.Discard{After: t.log.Last.Seq, At: now, Draft: p.Draft, Prepare: p.ID, Refusal: outlineOf(t.decision.Refusals)}
	discard.Draft.Discarded = cmp.Or(p.Countermand, journal.Interrupted)
	if p.Countermand == "" && len(discard.Refusal) > 0 {
		discard.Draft.Discarded = journal.Refused
	}
	return t.append(discard)
}

// Decided takes the result of a [Decide].
func (t *Decider) Decided(decision gate.Decision) {
	t.decision, t.refusals = &decision, decision.Refusals
}

// unwritable fails the turn of a prepare whose documents no other draft could write either. If an
// earlier run has written some, the turn counts as claimed, so that only an operator runs it again.
func (t *Decider) unwritable(p ledger.Prepared, now time.Time) *journal.Outcome {
	cause := "the answer's commit was not written, so nothing was sent: " + t.decision.Fault.Error()
	o := t.finished(p, Answer{Error: text.Line(cause, limits.ErrorText)}, now)
	if t.decision.Repeated {
		recap := *o.Recap
		recap.Claimed = true
		o.Claimed, o.Recap = true, &recap
	}
	return o
}

// finished is the outcome of a prepare. All that has come since counts as coming after it.
func (t *Decider) finished(p ledger.Prepared, answer Answer, now time.Time) *journal.Outcome {
	inputs := slices.DeleteFunc(t.log.At(p.Seq).Pending, func(in ledger.Input) bool { return !slices.Contains(p.Covers, in.Seq) })
	o := t.ended(inputs, p.Through, answer, now)
	o.Deleted = slices.DeleteFunc(o.Deleted, func(seq uint64) bool { return slices.Contains(p.Covers, seq) })
	return withDraft(o, p.Draft)
}
