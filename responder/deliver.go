package responder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/responder/internal/turn"
)

type namedReceiver struct {
	name string
	Receiver
}

// orderReceivers puts the reply stream first, since it is the quickest.
func (w *worker) orderReceivers() []namedReceiver {
	receivers := []namedReceiver{{"stream", ReceiverFunc(w.publishReply)}}
	for _, name := range slices.Sorted(maps.Keys(w.Receivers)) {
		receivers = append(receivers, namedReceiver{name, w.Receivers[name]})
	}
	return receivers
}

func (w *worker) publishReply(ctx context.Context, reply Reply) error {
	key, err := names.KeyOf(reply.Conversation)
	if err != nil {
		return Permanent(err)
	}
	data, err := journal.Marshal(reply)
	if err != nil {
		return Permanent(err)
	}
	if err := w.writer.AddReply(ctx, key, reply.ID, data); err != nil {
		return fmt.Errorf("%w: %w", ErrUnconfirmed, err)
	}
	return nil
}

// deliver makes one attempt at each receiver that does not have the reply yet.
func (s *session) deliver(ctx context.Context, step turn.Deliver) {
	s.freeSlot()
	reply := Reply{
		ID: step.Outcome.ID, Conversation: s.key.Conversation(), Seq: step.Seq,
		Text: step.Outcome.Text, Answers: step.Outcome.Answers, Overtaken: step.Outcome.Overtaken, Metadata: step.Outcome.Metadata,
	}
	parts := make([]journal.Part, 0, len(s.w.receivers))
	var retryAfter time.Duration
	for _, receiver := range s.w.receivers {
		done := slices.IndexFunc(step.Earlier, func(p journal.Part) bool { return p.Receiver == receiver.name && p.Done() })
		if done >= 0 {
			parts = append(parts, step.Earlier[done])
			continue
		}
		err := s.send(ctx, receiver, reply)
		parts, retryAfter = append(parts, partOf(receiver.name, err)), max(retryAfter, hintOf(err).wait)
	}
	s.turn.Sent(parts, retryAfter, s.w.Store.Now())
}

func (s *session) send(ctx context.Context, receiver Receiver, reply Reply) error {
	reply.Answers = slices.Clone(reply.Answers)
	sending := start(ctx, s.w, s.w.DeliveryTimeout, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, receiver.Receive(ctx, reply)
	})
	select {
	case res := <-sending.done:
		return res.err
	case <-s.w.expired:
		sending.cancel()
		return fmt.Errorf("%w: %w", ErrUnconfirmed, errDraining)
	}
}

func partOf(receiver string, err error) journal.Part {
	if err == nil {
		return journal.Part{Receiver: receiver, Result: journal.Delivered}
	}
	part := journal.Part{Receiver: receiver, Result: journal.Undelivered, Error: describe(err), Permanent: hintOf(err).never}
	if errors.Is(err, ErrUnconfirmed) || errors.Is(err, context.DeadlineExceeded) {
		part.Result = journal.Unknown
	}
	return part
}
