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

// Absent stands in for the [Link] of a service whose token this worker lacks, so that
// a reply for that service waits for another worker and never passes for delivered.
type Absent struct{ link *Link }

// NewAbsent returns the stand-in for a service.
func NewAbsent(traits Traits, format Format, log journal.Log, logger *slog.Logger) Absent {
	return Absent{&Link{traits: traits, policy: Policy{Format: format}, log: log, logger: logger}}
}

// Name returns the channel's name.
func (a Absent) Name() string { return a.link.Name() }

// Pieces cuts a reply as [Link.Pieces] does, into pieces that fail with [journal.ErrOtherWorker].
// It returns none if the conversation's id only looks like one of the service's.
func (a Absent) Pieces(reply chat.Reply, done []journal.Part) []journal.Piece {
	pieces := a.link.Pieces(reply, done)
	if len(pieces) == 0 {
		return nil
	}
	onService, err := a.isOnService(reply.Conversation)
	switch {
	case err != nil:
		err = notSent(err)
	case onService:
		err = fmt.Errorf("%s: %w: this one has no TURNGATE_%s_TOKEN", a.Name(), journal.ErrOtherWorker, strings.ToUpper(a.Name()))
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
func (a Absent) isOnService(conversation string) (bool, error) {
	key, err := names.KeyOf(conversation)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), limits.NATSTimeout)
	defer cancel()
	var sawMessage, sawDelivery bool
	entries, err := a.link.log.Since(ctx, key, limits.EntriesSearched, func(entry journal.Entry) bool {
		switch body := entry.Body.(type) {
		case journal.Message:
			sawMessage = true
		case journal.Receipt:
			sawDelivery = sawDelivery || body.Result == journal.Delivered
		}
		return sawMessage && sawDelivery || a.involves(entry)
	})
	return slices.ContainsFunc(entries, a.involves), err
}

// involves reports whether an entry is a message from the service, or the receipt of a send that reached it.
func (a Absent) involves(entry journal.Entry) bool {
	if receipt, isReceipt := entry.Body.(journal.Receipt); isReceipt {
		return slices.ContainsFunc(receipt.Parts, func(part journal.Part) bool { return part.Receiver == a.Name() && part.Done() })
	}
	m, _ := entry.Body.(journal.Message)
	return a.link.received(m)
}
