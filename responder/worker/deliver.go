package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker/internal/spans"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

const streamReceiver = "stream"

type namedReceiver struct {
	name string
	// pieces returns what is to be sent of a reply, given the parts that are done and the ids that have bounced.
	pieces func(reply responder.Reply, done []journal.Part, bounced []string) []journal.Piece
	isChat bool
	slots  *fair.Calls // one for each send under way
}

func (w *worker) streamPieces(reply responder.Reply, _ []journal.Part, _ []string) []journal.Piece {
	return []journal.Piece{{Send: func(ctx context.Context) (journal.Sent, error) { return journal.Sent{}, w.publishReply(ctx, reply) }}}
}

// policyFor has a notice of failure only for a conversation that some receiver would take it for.
func (w *worker) policyFor(key names.Key) turn.Policy {
	policy, notice := w.Policy, w.Notice
	reply := responder.Reply{Conversation: key.Conversation(), Text: notice.Text}
	if !slices.ContainsFunc(w.receivers, func(r namedReceiver) bool { return !notice.ChatOnly || r.isChat && len(r.pieces(reply, nil, nil)) > 0 }) {
		policy.Notice = journal.Notice{}
	}
	policy.HandsOver = w.handsOver(reply.Conversation)
	return policy
}

// orderReceivers puts the reply stream first, since it is the quickest. The chat
// services come next, since a person waits there.
func (w *worker) orderReceivers() []namedReceiver {
	receivers := []namedReceiver{{name: streamReceiver, pieces: w.streamPieces}}
	add := func(receiver namedReceiver) {
		w.Metrics.DeliveryFailures.WithLabelValues(receiver.name) // So that it starts at zero.
		receiver.slots = fair.NewCalls(limits.Deliveries, w.Shared.hangingSends)
		receivers = append(receivers, receiver)
	}
	for _, name := range slices.Sorted(maps.Keys(w.Chats)) {
		pieces := func(reply responder.Reply, done []journal.Part, _ []string) []journal.Piece {
			return w.Chats[name](reply, done)
		}
		add(namedReceiver{name: name, pieces: pieces, isChat: true})
	}
	for _, name := range slices.Sorted(maps.Keys(w.Receivers)) {
		own := &ownReceiver{Receiver: w.Receivers[name], name: name, cut: w.Cut, resendUnknown: w.ResendUnknown}
		add(namedReceiver{name: name, pieces: own.pieces})
	}
	return receivers
}

func (w *worker) publishReply(ctx context.Context, reply responder.Reply) error {
	key, err := names.KeyOf(reply.Conversation)
	if err != nil {
		return responder.Permanent(err)
	}
	data, err := jsontext.Marshal(reply)
	if err != nil {
		return responder.Permanent(err)
	}
	if err := w.log.AddReply(ctx, key, reply.ID, data); err != nil {
		return fmt.Errorf("%w: %w", responder.ErrUnconfirmed, err)
	}
	return nil
}

// deliver sends each receiver the next piece that it lacks. It stops at one
// that has more to come, so that a receipt follows every piece.
func (h *holder) deliver(ctx context.Context, step turn.Deliver) {
	h.leaveQueue()
	if step.Failure != nil {
		_ = h.w.log.AddFailure(ctx, h.key, *step.Failure) // It is stored again before the turn is acknowledged.
	}
	reply := step.Outcome.Reply(h.key, step.Seq)
	parts := slices.Concat(step.Done, step.Waiting)
	retryAfter := waitLeft(step.Waiting, h.w.Store.Now())
	var heard bool
	for _, receiver := range h.w.receivers {
		if !receiver.takesPartIn(step) {
			continue
		}
		handover := h.w.handoverOf(&step.Outcome, receiver, reply.Conversation)
		pieces := followedBy(receiver.pieces(reply, parts, step.Outcome.Bounced), handover)
		index, wanted := turn.NextPiece(parts, receiver.name, len(pieces))
		if !wanted {
			heard = heard || receiver.isChat && tookAll(parts, receiver.name, len(pieces)-len(handover))
			continue
		}
		part, wait := h.sendPiece(ctx, step, receiver, pieces[index], index)
		parts, retryAfter = append(parts, part), max(retryAfter, wait)
		if part.Template {
			pieces = pieces[:index+1]
		}
		if part.Result == journal.Split {
			pieces = receiver.pieces(reply, parts, step.Outcome.Bounced)
		}
		heard = heard || receiver.isChat && tookAll(parts, receiver.name, len(pieces)-len(handover))
		if next, more := turn.NextPiece(parts, receiver.name, len(pieces)); more && part.Done() {
			parts = append(parts, journal.Part{Receiver: receiver.name, Index: next, Result: journal.Partial, Rendered: part.Rendered})
		}
		if parts[len(parts)-1].Result == journal.Partial {
			retryAfter = wait // Another receiver's wait does not hold up these pieces.
			break
		}
	}
	now := h.w.Store.Now()
	if asked := step.Outcome.Asked; h.decider.Sent(parts, retryAfter, now) == journal.Delivered && !asked.IsZero() {
		h.reportWait(now.Sub(asked))
	}
	if heard {
		h.decider.Heard()
	}
}

// takesPartIn reports whether an attempt is for the receiver.
func (r namedReceiver) takesPartIn(step turn.Deliver) bool {
	waits := slices.ContainsFunc(step.Waiting, func(part journal.Part) bool { return part.Receiver == r.name })
	return !waits && (r.isChat || !step.Outcome.IsChatOnly())
}

// sendPiece returns the part that records a send, and the wait that the receiver has asked for.
func (h *holder) sendPiece(ctx context.Context, step turn.Deliver, receiver namedReceiver, piece journal.Piece, index int) (journal.Part, time.Duration) {
	origin := spans.Turn{Key: h.key, ID: step.Outcome.ID, Trace: step.Outcome.Trace}
	traced, span := h.w.spans.Deliver(ctx, origin, receiver.name, step.Attempt, h.w.Store.Now())
	sent, err := h.send(traced, receiver, piece, slotClassOf(step))
	h.offerToOthers(err)
	part := partOf(receiver.name, index, sent.Cut, err)
	span.Sent(part)
	span.End(h.w.Store.Now())
	part.Message, part.Template, part.Rendered = sent.Message, sent.Template, piece.Rendered
	if part.Error != "" {
		h.w.Metrics.DeliveryFailures.WithLabelValues(receiver.name).Inc()
	}
	wait := hintOf(err).Wait
	if wait > 0 && !part.Done() {
		part.NotBefore = h.w.Store.Now().Add(wait)
	}
	return part, wait
}

// waitLeft returns what is left of the longest wait that the parts' receivers have asked for.
func waitLeft(parts []journal.Part, now time.Time) (longest time.Duration) {
	for _, part := range parts {
		longest = max(longest, part.NotBefore.Sub(now))
	}
	return longest
}

// slotClassOf puts a send that follows a failure behind all others.
func slotClassOf(step turn.Deliver) fair.Class {
	if step.Retry {
		return fair.Background
	}
	return fair.Person
}

// offerToOthers gives the messages away after a send that only another
// worker can make. Whichever worker gets them makes the next attempt.
func (h *holder) offerToOthers(sendErr error) {
	if errors.Is(sendErr, journal.ErrOtherWorker) {
		left := slices.DeleteFunc(h.held.takeThrough(h.held.newest()), h.w.peers.passOn)
		answer(h.w.acks, left, redeliverAfter(0))
	}
}

// tookAll reports whether a receiver has pieces, and each has arrived.
func tookAll(parts []journal.Part, receiver string, pieces int) bool {
	arrived := 0
	for _, part := range parts {
		if part.Receiver == receiver && part.Index < pieces && part.Result == journal.Delivered {
			arrived++
		}
	}
	return pieces > 0 && arrived == pieces
}
