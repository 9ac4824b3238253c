package responder

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/responder/internal/turn"
)

const streamReceiver = "stream"

type namedReceiver struct {
	name string
	Receiver
	slots chan struct{} // one for each send under way
}

// splitter is a receiver that takes a reply in pieces, or in none if it is not for it.
type splitter interface{ Split(Reply) []string }

// pieces is what the receiver is to be sent. Only the chat services split replies.
func (r namedReceiver) pieces(reply Reply, chatOnly bool) []string {
	if s, ok := r.Receiver.(splitter); ok {
		return s.Split(reply)
	}
	if chatOnly {
		return nil
	}
	return []string{reply.Text}
}

// policyFor has a notice of failure only for a conversation that some receiver would take it for.
func (w *worker) policyFor(key names.Key) turn.Policy {
	policy, notice := w.policy, journal.Notice{Text: w.FailureText, ChatOnly: !w.FailureTextToAll}
	reply := Reply{Conversation: key.Conversation(), Text: notice.Text}
	if slices.ContainsFunc(w.receivers, func(r namedReceiver) bool { return len(r.pieces(reply, notice.ChatOnly)) > 0 }) {
		policy.Notice = notice
	}
	return policy
}

func replyOf(key names.Key, step turn.Deliver) Reply {
	o := step.Outcome
	reply := Reply{
		ID: cmp.Or(o.ReplyID, o.ID), Turn: o.ID, Conversation: key.Conversation(), Seq: step.Seq, Text: o.Text,
		Answers: o.Answers, Overtaken: o.Overtaken, Truncated: o.Truncated, Metadata: o.Metadata,
	}
	if o.Notice != nil {
		reply.Text, reply.Failed = o.Notice.Text, true
	}
	return reply
}

// orderReceivers puts the reply stream first, since it is the quickest. Those
// that split come next, so that no other is tried again with each of their pieces.
func (w *worker) orderReceivers() []namedReceiver {
	first, last := []namedReceiver{{name: streamReceiver, Receiver: ReceiverFunc(w.publishReply)}}, []namedReceiver{}
	for _, name := range slices.Sorted(maps.Keys(w.Receivers)) {
		w.Metrics.DeliveryFailures.WithLabelValues(name) // So that it starts at zero.
		receiver := namedReceiver{name: name, Receiver: w.Receivers[name], slots: make(chan struct{}, limits.Deliveries)}
		if _, splits := receiver.Receiver.(splitter); splits {
			first = append(first, receiver)
		} else {
			last = append(last, receiver)
		}
	}
	return append(first, last...)
}

func (w *worker) publishReply(ctx context.Context, reply Reply) error {
	key, err := names.KeyOf(reply.Conversation)
	if err != nil {
		return Permanent(err)
	}
	data, err := jsontext.Marshal(reply)
	if err != nil {
		return Permanent(err)
	}
	if err := w.log.AddReply(ctx, key, reply.ID, data); err != nil {
		return fmt.Errorf("%w: %w", ErrUnconfirmed, err)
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
	reply := replyOf(h.key, step)
	chatOnly := step.Outcome.Notice != nil && step.Outcome.Notice.ChatOnly
	parts := step.Done
	var retryAfter time.Duration
	for _, receiver := range h.w.receivers {
		pieces, piece := receiver.pieces(reply, chatOnly), reply
		index, wanted := turn.NextPiece(parts, receiver.name, len(pieces))
		if !wanted {
			continue
		}
		piece.Text, piece.Answers = pieces[index], slices.Clone(reply.Answers)
		err := h.send(ctx, receiver, piece)
		part := partOf(receiver.name, index, err)
		if part.Error != "" {
			h.w.Metrics.DeliveryFailures.WithLabelValues(receiver.name).Inc()
		}
		parts, retryAfter = append(parts, part), max(retryAfter, hintOf(err).wait)
		if next, more := turn.NextPiece(parts, receiver.name, len(pieces)); more && part.Done() {
			parts = append(parts, journal.Part{Receiver: receiver.name, Index: next, Result: journal.Partial})
		}
		if parts[len(parts)-1].Result == journal.Partial {
			break
		}
	}
	now := h.w.Store.Now()
	if asked := step.Outcome.Asked; h.decider.Sent(parts, retryAfter, now) == journal.Delivered && !asked.IsZero() {
		h.w.Metrics.ReplyWait.Observe(now.Sub(asked).Seconds())
	}
}
