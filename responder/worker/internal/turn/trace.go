package turn

import (
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/tracing"
)

// Draft returns the record so far of the draft whose call has just begun.
func (t *Decider) Draft() journal.Draft { return t.draft.record }

// Origin returns the turn, the trace and the messages of an outcome or a discard that is still to be appended.
func (t *Decider) Origin(record journal.Record) (id string, trace tracing.Context, inputs []ledger.Input) {
	switch record := record.(type) {
	case journal.Outcome:
		return record.ID, record.Trace, t.log.Unsettled(record.Covers)
	case journal.Discard:
		if record.Prepare != "" {
			inputs = t.log.Unsettled(t.log.Prepare.Covers)
		} else {
			inputs = t.draft.inputs
		}
	}
	if len(inputs) > 0 {
		id = t.idOf(inputs)
	}
	return id, ledger.TraceOf(inputs), inputs
}
