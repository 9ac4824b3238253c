package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

// ownReceiver is a receiver of the user's own: the webhook, or Go code. Its piece 0 is the whole reply. If it answers
// that by asking for parts, the receipt records the cut, and the parts follow as pieces 1 and up.
type ownReceiver struct {
	responder.Receiver
	name          string
	cut           func(text string, truncated bool, cut journal.Cut) []string
	resendUnknown bool
}

func (r *ownReceiver) pieces(reply responder.Reply, done []journal.Part, bounced []string) []journal.Piece {
	pieces := []journal.Piece{r.piece(reply, bounced)}
	asked := slices.IndexFunc(done, func(part journal.Part) bool { return part.Receiver == r.name && part.Result == journal.Split })
	if asked < 0 {
		return pieces
	}
	texts := r.cut(reply.Text, reply.Truncated, done[asked].Cut)
	if len(texts) == 0 { // It has only files or a template.
		texts = []string{""}
	}
	for i, text := range texts {
		part := reply
		part.ID = fmt.Sprint(reply.ID, "-", r.name, "-", i+1)
		part.Text, part.Part, part.Parts = text, i+1, len(texts)
		if part.Part < part.Parts {
			part.Extras = responder.Extras{}
		}
		pieces = append(pieces, r.piece(part, bounced))
	}
	return pieces
}

func (r *ownReceiver) piece(reply responder.Reply, bounced []string) journal.Piece {
	return journal.Piece{Send: func(ctx context.Context) (journal.Sent, error) {
		// The receiver may be the user's code, and the next one gets the same reply.
		own := reply
		own.Answers, own.Buttons, own.Attachments = slices.Clone(reply.Answers), slices.Clone(reply.Buttons), slices.Clone(reply.Attachments)
		own.ID = unusedID(reply.ID, bounced)
		return r.result(own, r.Receive(ctx, own))
	}}
}

// unusedID gives a new id to what has bounced. Under the old one, the receiver would drop it as a repeat,
// and a repeat of the old report would count against it.
func unusedID(id string, bounced []string) string {
	unused := id
	for n := 1; slices.Contains(bounced, unused); n++ {
		unused = fmt.Sprint(id, "-again-", n)
	}
	return unused
}

// result works out what a receiver's answer means.
func (r *ownReceiver) result(reply responder.Reply, err error) (journal.Sent, error) {
	if err == nil {
		return journal.Sent{Message: reply.ID}, nil
	}
	if request, asks := errors.AsType[*responder.PartsError](err); asks {
		cut := journal.Cut(*request)
		if err := r.checkCut(reply, cut); err != nil {
			return journal.Sent{}, responder.Permanent(fmt.Errorf("%s: %w", r.name, err))
		}
		return journal.Sent{Cut: cut}, nil
	}
	switch hint := hintOf(err); {
	case !hint.Never || !errors.Is(err, responder.ErrUnconfirmed):
		return journal.Sent{}, err
	case r.resendUnknown:
		return journal.Sent{}, responder.RetryAfter(err, hint.Wait)
	default:
		return journal.Sent{Message: reply.ID}, err // It may yet be reported as bounced.
	}
}

func (r *ownReceiver) checkCut(reply responder.Reply, cut journal.Cut) error {
	if reply.Part > 0 {
		return fmt.Errorf("it asked for parts again at part %d of %d; ask only when a reply has no part number", reply.Part, reply.Parts)
	}
	if cut.Size < limits.SmallestPart {
		return fmt.Errorf("it asked for parts of size %d; ask for at least %d", cut.Size, limits.SmallestPart)
	}
	if parts := len(r.cut(reply.Text, reply.Truncated, cut)); parts > limits.Parts {
		return fmt.Errorf("at size %d the reply would have %d parts, and it may have %d; ask for larger ones", cut.Size, parts, limits.Parts)
	}
	return nil
}
