package channel

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/turngate/turngate/internal/journal"
)

// Desk is a channel where staff work, as [Traits.HasDesk] says. Its events have a [Custody], and its sends always get an id.
type Desk interface {
	// HandOver gives a conversation to the staff. It is safe to repeat.
	HandOver(ctx context.Context, to Address) error
}

// Handover returns the one piece that gives a conversation to the staff. It returns none if the service has no desk, or the conversation is not its.
func (l *Link) Handover(conversation string) []journal.Piece {
	to, ours := l.traits.address(conversation)
	if !ours || !l.traits.HasDesk {
		return nil
	}
	send := func(ctx context.Context) (journal.Sent, error) { return journal.Sent{}, l.handOver(ctx, to) }
	return []journal.Piece{{Send: send}}
}

// hasHandover reports whether a receipt shows that a service has taken a handover. Of a desk's pieces, only that one gets no id.
func hasHandover(receipt journal.Receipt, service string) bool {
	return slices.ContainsFunc(receipt.Parts, func(part journal.Part) bool {
		return part.Receiver == service && part.Result == journal.Delivered && part.Message == ""
	})
}

func (l *Link) handOver(ctx context.Context, to Address) error {
	err := SafeToRepeat(l.channel.(Desk).HandOver(ctx, to))
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return l.policy.classify(fmt.Errorf("%s: the handover failed: %w", l.Name(), err), refusal)
	}
	return err
}
