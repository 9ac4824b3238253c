package responder

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/responder/internal/turn"
)

// input is a message or a control that the consumer has delivered. It stays unacknowledged
// until its outcome is recorded and delivered: that is the wake-up that
// survives a crash.
type input struct {
	turn.Arrival
	Key names.Key
	Ack string // the subject that takes a verdict, from any worker

	redelivered bool
	touched     time.Time // when the consumer last heard of it
}

// encode is for another worker. It is not JSON, since most messages pass through it.
func (in input) encode() []byte {
	return fmt.Appendf(nil, "%s %d %d %t %s", in.Key, in.Seq, in.At.UnixNano(), in.Control, in.Ack)
}

// decodeInput ignores further fields, so that a later release may add some.
func decodeInput(data []byte) (in input, ok bool) {
	fields := strings.Fields(string(data))
	if len(fields) < 5 {
		return in, false
	}
	seq, seqErr := strconv.ParseUint(fields[1], 10, 64)
	at, atErr := strconv.ParseInt(fields[2], 10, 64)
	in = input{Arrival: turn.Arrival{Seq: seq, At: time.Unix(0, at).UTC(), Control: fields[3] == "true"}, Key: names.Key(fields[0]), Ack: fields[4]}
	return in, seqErr == nil && atErr == nil
}

// verdict is an answer to the consumer, in JetStream's words.
type verdict string

const (
	acknowledge verdict = "+ACK"
	inProgress  verdict = "+WPI"
)

// redeliverAfter always names a delay: only then does the server store the
// verdict, so that it outlasts a restart or an election.
func redeliverAfter(delay time.Duration) verdict {
	return verdict(fmt.Sprintf(`-NAK {"delay":%d}`, max(delay, time.Millisecond)))
}

// answer ignores errors, because the consumer delivers again whatever it hears nothing of.
func answer(acks acknowledger, inputs []input, v verdict) {
	for _, in := range inputs {
		_ = acks.Publish(in.Ack, []byte(v))
	}
}

// consume passes on the consumer's messages until ctx ends.
func (w *worker) consume(ctx context.Context, accept func(input)) {
	// A frozen worker's pull must expire before its messages are redelivered, or it gets them again.
	expiry := min(max(w.LeaseTTL/2, time.Second), 5*time.Second)
	for failures := 1; ; failures++ {
		pull, err := w.Store.Consumer().Consume(func(msg jetstream.Msg) { w.route(msg, accept) },
			jetstream.PullExpiry(expiry), jetstream.PullHeartbeat(expiry/2))
		if err == nil {
			select {
			case <-pull.Closed():
				err = errors.New("the consumer has gone")
			case <-ctx.Done():
				drain(pull)
			}
		}
		if ctx.Err() != nil {
			return
		}
		w.complain(err)
		_ = storeBackoff.Sleep(ctx, failures)
	}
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
	if journal.IsRoutine(msg.Headers()) {
		answer(w.acks, []input{{Ack: msg.Reply()}}, acknowledge)
		return
	}
	meta, err := msg.Metadata()
	if err != nil {
		return
	}
	key, body, err := w.decode(msg, meta.Sequence.Stream)
	if err != nil {
		w.complain(err)
		return
	}
	in := input{Arrival: turn.Arrival{Seq: meta.Sequence.Stream, At: meta.Timestamp.UTC()}, Key: key, Ack: msg.Reply(), redelivered: meta.NumDelivered > 1}
	if journal.IsInput(body) {
		message, ok := body.(journal.Message)
		in.Control = !ok || !message.NeedsAnswer()
		if ok && !in.redelivered {
			w.Metrics.Messages.Inc()
		}
		// A redelivery means that some worker failed, so it stays with one that is known to work.
		if in.redelivered || !w.peers.forward(in) {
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

func (w *worker) decode(msg jetstream.Msg, seq uint64) (names.Key, journal.Body, error) {
	key, misaddressed := w.Store.Namespace().ChatKey(msg.Subject())
	if misaddressed == nil {
		body, err := journal.Decode(key, seq, msg.Headers(), msg.Data())
		return key, body, err
	}
	return "", journal.Junk{Reason: misaddressed.Error()}, nil
}
