package ledger

import (
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/tracing"
)

// TraceOf returns the trace that a turn continues, which is that of its newest message that has one.
func TraceOf(inputs []Input) tracing.Context {
	for i := range slices.Backward(inputs) {
		if inputs[i].Trace.Parent != "" {
			return inputs[i].Trace
		}
	}
	return tracing.Context{}
}

// Unsettled returns the messages and wake-ups at those sequences, as they were stored, if no outcome has dealt with them.
func (l *Ledger) Unsettled(seqs []uint64) (inputs []Input) {
	for _, entry := range l.unsettled {
		if slices.Contains(seqs, entry.Seq) {
			message, _ := entry.Body.(journal.Message)
			inputs = append(inputs, inputOf(entry, message))
		}
	}
	return inputs
}
