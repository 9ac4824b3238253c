package gate

import "errors"

// ConsoleAgent is the agent that the console names for an operator's writes.
const ConsoleAgent = "console"

// Outcome is what came of a write. Statistics, metrics, the command line and the console all count and label entries by it.
type Outcome string

// The outcomes of a write.
const (
	// OutcomeAccepted is a write that landed on the version that it named, or replaced or created a document without one.
	OutcomeAccepted Outcome = "accepted"
	// OutcomeMerged is a write that built on a version that it had not named.
	OutcomeMerged Outcome = "merged"
	// OutcomeConflict is a write that was refused because another writer, or its reservation, got there first.
	OutcomeConflict Outcome = "conflict"
	// OutcomeRefused is any other refusal.
	OutcomeRefused Outcome = "refused"
)

// Outcome says what came of the entry's write.
func (e Entry) Outcome() Outcome {
	switch {
	case e.Refused == "" && e.Merged:
		return OutcomeMerged
	case e.Refused == "":
		return OutcomeAccepted
	case e.OwnFault || e.isRepair():
		return OutcomeRefused
	case errors.Is(e.Refused.kind(), ErrConflict) || errors.Is(e.Refused.kind(), ErrReserved):
		return OutcomeConflict
	}
	return OutcomeRefused
}

// isRepair reports whether the write goes back to an earlier state. If later work is in its way, no writers have raced.
func (e Entry) isRepair() bool {
	return e.Operation == OpRevert || e.Reverts > 0 || e.Agent == ConsoleAgent
}
