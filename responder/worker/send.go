package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

var errNoSlot = fmt.Errorf("not sent, because the receiver is slow to answer %d others", limits.Deliveries)

func (h *holder) send(ctx context.Context, receiver namedReceiver, piece journal.Piece, class fair.Class) (sent journal.Sent, err error) {
	if receiver.name == streamReceiver { // It has its own timeout, and is nobody else's code.
		return piece.Send(ctx)
	}
	// Without a slot nothing was sent, so the attempt is simply retried.
	slot := receiver.slots.Join(fair.Request{Class: class})
	if err := h.awaitSlot(ctx, slot, time.After(h.w.DeliveryTimeout)); err != nil {
		return sent, err
	}
	ifHanging := fair.Request{Owner: h.w.id + " " + receiver.name, Class: class}
	sending := start(ctx, h.w, h.w.DeliveryTimeout, func(ctx context.Context) (sent journal.Sent, err error) {
		defer slot.Release()
		err = receiver.slots.Run(slot, ifHanging, func() (err error) {
			sent, err = piece.Send(ctx)
			return err
		})
		return sent, err
	})
	if sent, err = sending.await(h.w.expired, h.pulse.C, func() { h.beat(ctx) }); errors.Is(err, errDraining) {
		err = fmt.Errorf("%w: %w", responder.ErrUnconfirmed, err)
	}
	return sent, err
}

func partOf(receiver string, index int, asked journal.Cut, err error) journal.Part {
	if asked != (journal.Cut{}) {
		return journal.Part{Receiver: receiver, Index: index, Result: journal.Split, Cut: asked}
	}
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
