package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder"
)

// handsOver reports whether a conversation is on a chat service that has staff.
func (w *worker) handsOver(conversation string) bool {
	for _, handover := range w.Handovers {
		if len(handover(conversation)) > 0 {
			return true
		}
	}
	return false
}

// handoverOf returns the piece with which a receiver makes an outcome's handover, or none.
func (w *worker) handoverOf(o *journal.Outcome, receiver namedReceiver, conversation string) []journal.Piece {
	if handover := w.Handovers[receiver.name]; o.Handover && receiver.isChat && handover != nil {
		return handover(conversation)
	}
	return nil
}

// followedBy puts a handover after the pieces of a reply. Either may be empty.
// As a piece it has a receipt and retries, and another worker makes it if this one dies.
func followedBy(pieces, handover []journal.Piece) []journal.Piece {
	if len(handover) == 0 {
		return pieces
	}
	all := slices.Concat(pieces, handover)
	for i, piece := range pieces {
		all[i].Send = orElse(piece, handover[0])
	}
	all[len(pieces)].Rendered = all[0].Rendered // A later attempt may take the way to cut the reply from any of its parts.
	return all
}

// orElse hands over at once if a piece is refused for good. No later piece is sent then, and the person still needs the staff.
func orElse(piece, handover journal.Piece) func(context.Context) (journal.Sent, error) {
	return func(ctx context.Context) (journal.Sent, error) {
		sent, err := piece.Send(ctx)
		if !hintOf(err).Never || errors.Is(err, responder.ErrUnconfirmed) {
			return sent, err
		}
		if _, failure := handover.Send(ctx); failure != nil {
			err = fmt.Errorf("%w; and %s", err, describe(failure))
		}
		return sent, err
	}
}
