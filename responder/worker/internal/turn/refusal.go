package turn

import (
	"fmt"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
)

// outlineOf is what the log keeps of refusals. The first few are enough to draft again.
func outlineOf(refusals gate.Refusals) (stored []journal.Refusal) {
	for _, r := range refusals[:min(len(refusals), limits.RecapItems)] {
		stored = append(stored, journal.Refusal{
			Path: r.Path, Reason: string(r.Reason), Next: r.Next, Version: r.Version, ChangedBy: r.ChangedBy, Holder: r.Holder, Until: r.Until,
		})
	}
	return stored
}

// RefusalsOf returns stored refusals in the gate's form.
func RefusalsOf(stored []journal.Refusal) (refusals gate.Refusals) {
	for _, r := range stored {
		refusals = append(refusals, &gate.Refusal{
			Path: r.Path, Reason: gate.Reason(r.Reason), Cause: fmt.Sprintf("the reason was %q", r.Reason),
			Next: r.Next, Version: r.Version, ChangedBy: r.ChangedBy, Holder: r.Holder, Until: r.Until,
		})
	}
	return refusals
}

// lastRefusals is why the turn's last commit was refused. Only the worker that was refused has the causes and the diffs.
func (t *Decider) lastRefusals() gate.Refusals {
	if t.refusals != nil {
		return t.refusals
	}
	return RefusalsOf(t.log.Waste.Refusal)
}
