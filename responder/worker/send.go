package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

var errNoSlot = fmt.Errorf("not sent, because the receiver is slow to answer %d others", limits.Deliveries)

func (h *holder) send(ctx context.Context, receiver namedReceiver, piece journal.Piece) (sent journal.Sent, err error) {
	if receiver.name == streamReceiver { // It has its own timeout, and is nobody else's code.
		return piece.Send(ctx)
	}
	// Without a slot nothing was sent, so the attempt is simply retried.
	if err := h.takeSlot(ctx, receiver.slots, time.After(h.w.DeliveryTimeout)); err != nil {
		return sent, err
	}
	sending := start(ctx, h.w, h.w.DeliveryTimeout, func(ctx context.Context) (journal.Sent, error) {
		defer func() { <-receiver.slots }()
		return piece.Send(ctx)
	})
	if sent, err = sending.await(h.w.expired, h.pulse.C, func() { h.beat(ctx) }); errors.Is(err, errDraining) {
		err = fmt.Errorf("%w: %w", responder.ErrUnconfirmed, err)
	}
	return sent, err
}

// takeSlot waits until few enough calls of a kind are under way.
func (h *holder) takeSlot(ctx context.Context, slots chan<- struct{}, impatience <-chan time.Time) error {
	for {
		select {
		case slots <- struct{}{}:
			return nil
		case <-h.pulse.C:
			h.beat(ctx)
		case <-impatience:
			return errNoSlot
		case <-h.w.expired:
			return errDraining
		}
	}
}

func partOf(receiver string, index int, err error) journal.Part {
	if err == nil {
		return journal.Part{Receiver: receiver, Index: index, Result: journal.Delivered}
	}
	if errors.Is(err, journal.ErrNotYet) {
		return journal.Part{Receiver: receiver, Index: index, Result: journal.Partial}
	}
	part := journal.Part{Receiver: receiver, Index: index, Result: journal.Undelivered, Error: describe(err), Permanent: hintOf(err).Never}
	if errors.Is(err, responder.ErrUnconfirmed) || errors.Is(err, context.DeadlineExceeded) {
		part.Result = journal.Unknown
	}
	return part
}
