package worker

import (
	"context"
	"errors"

	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// roomTries is how often a prepare's documents are tried again while their storage is full. That takes about ten seconds.
const roomTries = 30

// prepare stores an answer whose documents are still to be written. It reads the conversation's
// last decision just before the append, whose condition proves that none is outstanding.
func (h *holder) prepare(ctx context.Context, step turn.Prepare) (err error) {
	if step.Record.Decided, err = h.w.documents.LastDecision(ctx, string(h.key)); err != nil {
		return err
	}
	return h.append(ctx, turn.Append{Record: step.Record, After: step.After})
}

// decide asks the gate to write a prepare's documents, or to call it off. The gate says which has happened, whoever did it.
// While NATS is away it is asked again and again, but documents that find no room fail their turn.
func (h *holder) decide(ctx context.Context, step turn.Decide) error {
	h.leaveQueue()
	defer h.decider.Recheck() // A control may have come meanwhile.
	decision, err := h.w.documents.Decide(ctx, step.Ballot, step.Commit)
	if noRoom := err; errors.Is(noRoom, stream.ErrNoRoom) && h.failures >= roomTries {
		decision, err = h.w.documents.Decide(ctx, step.Ballot, nil)
		decision.Fault = noRoom
	}
	if err == nil {
		h.decider.Decided(decision)
	}
	return err
}
