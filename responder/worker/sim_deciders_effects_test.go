package worker_test

import (
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// lastDecision is all that the document stream is sure to keep of a conversation's decisions.
type lastDecision struct {
	seq     uint64
	prepare string
	written bool
}

func (a *actor) prepare(step turn.Prepare) {
	if a.sabotage == documentsBeforePrepare {
		a.wrote(draftIn(step.Record.Effects.Commit))
	}
	step.Record.Decided = a.decision.seq
	a.append(turn.Append{Record: step.Record, After: step.After})
}

func (a *actor) decide(step turn.Decide) {
	defer a.decider.Recheck()
	if step.Commit != nil {
		a.witness.triedToWrite(step.Ballot.Prepare, a.decider.Position()-1)
	}
	switch {
	case a.suffers(failedDecision, a.name):
	case a.suffers(lateDecision, a.name):
		a.delayed = append(a.delayed, func() { a.decideOnce(step) })
	case a.suffers(unseenDecision, a.name):
		a.decideOnce(step)
	default:
		a.decider.Decided(a.decideOnce(step))
	}
}

// decideOnce stands for the gate. It stores a decision, with the documents or without, on the ballot's condition.
func (w *deciderWorld) decideOnce(step turn.Decide) (decision gate.Decision) {
	if w.decision.seq > step.Ballot.Decided {
		return gate.Decision{Written: w.decision.prepare == step.Ballot.Prepare && w.decision.written}
	}
	switch {
	case step.Commit == nil:
	case w.suffers(refusedCommit, "gate"):
		decision.Refusals = gate.Refusals{{Path: "seats"}}
	case w.suffers(invalidCommit, "gate"):
		decision.Fault = gate.ErrInvalid
	case w.sabotage == documentsBeforePrepare:
		decision.Written = true
	default:
		decision.Written = true
		w.wrote(step.Commit.Agent)
	}
	if w.sabotage != noDecisionEntry {
		w.decision = lastDecision{seq: w.decision.seq + 1, prepare: step.Ballot.Prepare, written: decision.Written}
	}
	return decision
}

// setAlarm stands for the clock of package wake. It looks at the log when the alarm
// is due, and other steps may come before its append. After a refusal it looks again.
func (w *deciderWorld) setAlarm(due time.Time) {
	w.delayed = append(w.delayed, func() {
		if w.clock.Before(due) {
			w.setAlarm(due)
			return
		}
		var log ledger.Ledger
		for _, entry := range w.entriesFrom(1) {
			log.Apply(entry)
		}
		switch {
		case log.Wake == nil:
			w.saw("wake", "needless alarm")
		case w.clock.Before(log.Wake.At):
			w.setAlarm(log.Wake.At)
		default:
			w.delayed = append(w.delayed, func() {
				if w.storeIfLast(*log.Wake, log.Tail) == 0 || w.suffers(unseenWrite, "clock") {
					w.setAlarm(due)
				}
			})
		}
	})
}
