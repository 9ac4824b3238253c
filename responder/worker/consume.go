package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// input is a message or a control that the consumer has delivered. It stays unacknowledged
// until its outcome is recorded and delivered: that is the wake-up that
// survives a crash.
type input struct {
	turn.Arrival
	Key   names.Key  `json:"key"`
	Ack   string     `json:"ack"` // the subject that takes an answer, from any worker
	Class fair.Class `json:"class,omitempty"`
	// Redelivered says that it is back, perhaps for a reply that is still to be sent.
	Redelivered bool `json:"redelivered,omitempty"`

	touched time.Time // when the consumer last heard of it
}

// ackKind is an answer to the consumer, in JetStream's words.
type ackKind string

const (
	acknowledge ackKind = "+ACK"
	inProgress  ackKind = "+WPI"
)

// redeliverAfter always names a delay: only then does the server store the
// answer, so that it outlasts a restart or an election.
func redeliverAfter(delay time.Duration) ackKind {
	return ackKind(fmt.Sprintf(`-NAK {"delay":%d}`, max(delay, time.Millisecond)))
}

// answer ignores errors, because the consumer delivers again whatever it hears nothing of.
func answer(acks acknowledger, inputs []input, v ackKind) {
	for _, in := range inputs {
		_ = acks.Publish(in.Ack, []byte(v))
	}
}

// consume passes on the consumer's messages until ctx ends.
func (w *worker) consume(ctx context.Context, accept func(input)) {
	for range backoff.Storage.Tries(ctx) {
		err := w.pull(ctx, accept)
		if ctx.Err() != nil {
			return
		}
		w.complain(err)
	}
}

// deletionTime lets NATS finish deleting a stream, which it begins with the consumer.
// A stream that was created again meanwhile would lose its files to that deletion.
const deletionTime = 200 * time.Millisecond

// pull returns when ctx ends, or when pulling must start afresh with the consumer as the store now knows it.
func (w *worker) pull(ctx context.Context, accept func(input)) error {
	consumer, refusals := w.Store.Consumer(), make(chan error, 1)
	onError := jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) {
		if errors.Is(err, jetstream.ErrConsumerDeleted) {
			return // The pull closes.
		}
		if !isRefusal(err) {
			w.complain(err) // The client pulls again by itself.
			return
		}
		w.Store.PullRefused(err)
		select {
		case refusals <- err:
		default:
		}
	})
	batch, expiry := pullLimits(consumer.CachedInfo().Config, w.LeaseTTL)
	bytes := stream.PullBytes(w.Store.JetStream().Conn(), consumer.CachedInfo().Config)
	pull, err := consumer.Consume(func(msg jetstream.Msg) { w.route(msg, accept) },
		jetstream.PullMaxMessagesWithBytesLimit(batch, bytes), jetstream.PullExpiry(expiry), jetstream.PullHeartbeat(expiry/2), onError)
	if err != nil {
		w.Store.PullRefused(err)
		return err
	}
	select {
	case <-pull.Closed():
		backoff.Wait(ctx, deletionTime)
		return errors.New("the consumer has gone")
	case err = <-refusals:
	case <-ctx.Done():
	}
	drain(pull)
	return err
}

// pullLimits is how much to ask the consumer for, and for how long, within what it allows.
func pullLimits(consumer jetstream.ConsumerConfig, leaseTTL time.Duration) (batch int, expiry time.Duration) {
	batch = min(jetstream.DefaultMaxMessages, cmp.Or(consumer.MaxRequestBatch, jetstream.DefaultMaxMessages))
	// A frozen worker's pull must expire before its messages are redelivered, or it gets them again.
	expiry = min(leaseTTL/2, 5*time.Second)
	expiry = min(expiry, cmp.Or(consumer.MaxRequestExpires, expiry))
	return batch, max(expiry, time.Second) // The client allows no less.
}

// isRefusal tells a pull that the consumer will not take from one that was lost. The client has no name for most refusals.
func isRefusal(err error) bool {
	return errors.Is(err, jetstream.ErrBadRequest) || strings.Contains(err.Error(), "Exceeded Max")
}

// drain waits only so long, because it needs an answer from the server.
func drain(pull jetstream.ConsumeContext) {
	pull.Drain()
	select {
	case <-pull.Closed():
	case <-time.After(limits.NATSTimeout):
	}
}

// route passes an input to its worker, and acknowledges any other entry at once.
func (w *worker) route(msg jetstream.Msg, accept func(input)) {
	w.Store.Stir()
	if journal.IsRoutine(msg.Headers()) {
		answer(w.acks, []input{{Ack: msg.Reply()}}, acknowledge)
		return
	}
	meta, err := msg.Metadata()
	if err != nil {
		return
	}
	key, body, err := w.decode(msg, meta)
	if err != nil {
		w.complain(err)
		return
	}
	in := input{Arrival: turn.Arrival{Seq: meta.Sequence.Stream, At: meta.Timestamp.UTC()}, Key: key, Ack: msg.Reply(), Redelivered: meta.NumDelivered > 1}
	if journal.IsInput(body) {
		_, in.Say = body.(journal.Say)
		in.Bytes = journal.Weight(body)
		in.Class = classOf(body)
		message, ok := body.(journal.Message)
		in.Control = !ok || !message.NeedsAnswer() || message.Request.AtOnce
		in.Writer = message.Writer()
		if ok && !in.Redelivered {
			w.Metrics.Messages.Inc()
		}
		// It stays with any worker that reaches as many receivers, so that a reply which only one can send finds that one.
		in.Redelivered = in.Redelivered || journal.IsDue(body)
		if !w.peers.forward(in) {
			accept(in)
		}
		return
	}
	if junk, ok := body.(journal.Junk); ok {
		w.Metrics.Skipped.Inc()
		w.Logger.Warn("skipped an entry", "subject", text.Line(msg.Subject(), limits.ErrorText), "seq", in.Seq, "reason", junk.Reason)
	}
	answer(w.acks, []input{in}, acknowledge)
}

// classOf says whether a person waits for what an input leads to.
func classOf(body journal.Body) fair.Class {
	switch body := body.(type) {
	case journal.Control:
		if body.Kind != journal.Due && body.Kind != journal.Deliver { // These come in thousands after an outage.
			return fair.Person
		}
	case journal.Message:
		if body.Retry.Seq == 0 {
			return fair.Person
		}
	}
	return fair.Background
}

func (w *worker) decode(msg jetstream.Msg, meta *jetstream.MsgMetadata) (names.Key, journal.Body, error) {
	key, misaddressed := w.Store.Namespace().ChatKey(msg.Subject())
	if misaddressed == nil {
		entry, err := w.Store.Log().EntryFrom(key, stream.Stored{Seq: meta.Sequence.Stream, Time: meta.Timestamp, Header: msg.Headers(), Data: msg.Data()})
		return key, entry.Body, err
	}
	return "", journal.Junk{Reason: misaddressed.Error()}, nil
}
