package turn

import "github.com/turngate/turngate/internal/journal"

// Claiming says that the running model asks whether it is fresh. A [Verdict] or a [Cancel] follows.
func (t *Decider) Claiming(note string) { t.draft.asking = &note }

// Told says that the model has had a [Verdict].
func (t *Decider) Told() {
	t.draft.asking = nil
	if t.claimed() {
		t.draft.granted = t.log.Claim.Number
	}
}

// claimed reports whether the log has a claim by the draft's latest call.
func (t *Decider) claimed() bool {
	claim := t.log.Claim
	return claim != nil && claim.Worker == t.worker && claim.Call.Equal(t.draft.call().Started)
}

// nextForClaim stores every claim before its yes, since only an append proves that
// nothing newer has come. A draft that has had a yes is not discarded by a later no.
// Nor is one whose prompt had no room for the later messages, since the next draft would lack them too.
func (t *Decider) nextForClaim() Step {
	d := t.draft
	switch {
	case t.claimed() && t.log.Claim.Number > d.granted:
		return Verdict{Fresh: true}
	case t.isFollowed(d.inputs), d.corrected:
		return Verdict{Fresh: false}
	}
	claim := journal.Claim{ID: t.idOf(d.inputs), Worker: t.worker, Call: d.call().Started, Number: d.granted + 1, Note: *d.asking}
	claim.Covers, claim.Answers = identify(d.inputs)
	return t.append(claim)
}
