package responder

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
)

func (h *holder) send(ctx context.Context, receiver namedReceiver, reply Reply) error {
	if receiver.name == streamReceiver { // It has its own timeout, and is nobody else's code.
		return receiver.Receive(ctx, reply)
	}
	if err := h.takeSlot(ctx, receiver); err != nil {
		return err
	}
	sending := start(ctx, h.w, h.w.DeliveryTimeout, func(ctx context.Context) (struct{}, error) {
		defer func() { <-receiver.slots }()
		return struct{}{}, receiver.Receive(ctx, reply)
	})
	for {
		select {
		case res := <-sending.done:
			return res.err
		case <-h.pulse.C:
			h.beat(ctx)
		case <-h.w.expired:
			sending.cancel()
			return fmt.Errorf("%w: %w", ErrUnconfirmed, errDraining)
		}
	}
}

// takeSlot waits until the receiver has few enough sends under way. After an error nothing was sent, so the attempt is simply retried.
func (h *holder) takeSlot(ctx context.Context, receiver namedReceiver) error {
	impatience := time.After(h.w.DeliveryTimeout)
	for {
		select {
		case receiver.slots <- struct{}{}:
			return nil
		case <-h.pulse.C:
			h.beat(ctx)
		case <-impatience:
			return fmt.Errorf("not sent, because the receiver is slow to answer %d others", limits.Deliveries)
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
	part := journal.Part{Receiver: receiver, Index: index, Result: journal.Undelivered, Error: describe(err), Permanent: hintOf(err).never}
	if errors.Is(err, ErrUnconfirmed) || errors.Is(err, context.DeadlineExceeded) {
		part.Result = journal.Unknown
	}
	return part
}
