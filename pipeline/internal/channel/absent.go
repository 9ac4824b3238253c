package channel

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Absent stands in for a [Link] on a worker that lacks the service's token. Its pieces fail with [journal.ErrOtherWorker],
// so that a reply never passes for delivered. It has none if the conversation's id only looks like one of the service's.
type Absent struct{ link *Link }

// NewAbsent returns the stand-in for a service.
func NewAbsent(traits Traits, format Format, log journal.Log, logger *slog.Logger) Absent {
	return Absent{&Link{traits: traits.withDefaults(), policy: Policy{Format: format}, log: log, logger: logger, renderings: newRenderings(log)}}
}

// Pieces stands in for [Link.Pieces].
func (a Absent) Pieces(reply chat.Reply, done []journal.Part) []journal.Piece {
	return a.link.leftToOthers(reply.Conversation, a.link.Pieces(reply, done))
}

// Handover stands in for [Link.Handover].
func (a Absent) Handover(conversation string) []journal.Piece {
	return a.link.leftToOthers(conversation, a.link.Handover(conversation))
}

func (l *Link) leftToOthers(conversation string, pieces []journal.Piece) []journal.Piece {
	if len(pieces) == 0 {
		return nil
	}
	onService, err := l.isOnService(keyOfValid(conversation))
	switch {
	case err != nil:
		err = notSent(err)
	case onService:
		err = fmt.Errorf("%s: %w: this one has no TURNGATE_%s_TOKEN", l.Name(), journal.ErrOtherWorker, strings.ToUpper(l.Name()))
	default:
		return nil
	}
	for i := range pieces {
		pieces[i].Send = func(context.Context) (journal.Sent, error) { return journal.Sent{}, err }
	}
	return pieces
}

// isOnService reports whether the log has a message from the service, or a send to it. It reads back
// only to the last message and the last delivery that ended, since that delivery had seen all before it.
func (l *Link) isOnService(key names.Key) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limits.NATSTimeout)
	defer cancel()
	var sawMessage, sawDelivery bool
	entries, err := l.log.Since(ctx, key, limits.EntriesSearched, func(entry journal.Entry) bool {
		switch body := entry.Body.(type) {
		case journal.Message:
			sawMessage = true
		case journal.Receipt:
			sawDelivery = sawDelivery || body.Result == journal.Delivered
		}
		return sawMessage && sawDelivery || l.involves(entry)
	})
	return slices.ContainsFunc(entries, l.involves), err
}

// involves reports whether an entry is a message from the service, or the receipt of a send that reached it.
// A story would not do here, since it leaves out the receipts of a reply that was committed before its first entry.
func (l *Link) involves(entry journal.Entry) bool {
	if receipt, isReceipt := entry.Body.(journal.Receipt); isReceipt {
		return slices.ContainsFunc(receipt.Parts, func(part journal.Part) bool { return part.Receiver == l.Name() && part.Done() })
	}
	m, _ := entry.Body.(journal.Message)
	return l.received(m)
}
