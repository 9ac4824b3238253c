package ledger

import (
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
)

// Link puts the next outcome on the [journal.Trail].
func (l *Ledger) Link(o *journal.Outcome) {
	trail := journal.Trail{Corrections: l.corrections(o.Through), Clear: l.Last.Outcome.Trail.Clear}
	if trail.Clear == 0 || len(l.Last.Outcome.Trail.Corrections) > 0 {
		trail.Clear = l.Last.Seq + 1
	}
	if len(trail.Corrections) > limits.PromptMessages {
		trail = journal.Trail{Broken: true}
	}
	o.Trail = trail
}

// corrections returns the corrections up to through that no outcome has dealt with yet.
func (l *Ledger) corrections(through uint64) (seqs []uint64) {
	for _, entry := range l.unsettled {
		if entry.Seq <= through && journal.IsCorrection(entry.Body) {
			seqs = append(seqs, entry.Seq)
		}
	}
	return seqs
}
