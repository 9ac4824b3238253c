package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
)

var errUnanswered = errors.New("NATS did not answer a pull; check the permission to publish on CONSUMER.MSG.NEXT")

// pull returns up to so many of the entries that a consumer has now, within [PullBytes]. It speaks the API itself, because
// the jetstream package gives such a pull one second in all, and so loses the rest of it on a busy machine.
func pull(ctx context.Context, js jetstream.JetStream, consumer *jetstream.ConsumerInfo, most int) ([]*nats.Msg, error) {
	ctx, ticket, err := ShareOf(js).Read(ctx)
	if err != nil {
		return nil, err
	}
	defer ticket.Release()
	conn := js.Conn()
	most = min(most, cmp.Or(consumer.Config.MaxRequestBatch, most))
	bytes := PullBytes(conn, consumer.Config)
	answers := make(chan *nats.Msg, most+1) // A status may follow the entries.
	sub, err := conn.ChanSubscribe(conn.NewInbox(), answers)
	if err != nil {
		return nil, err
	}
	defer func() { _ = sub.Unsubscribe() }() // It fails only if the connection has gone first.
	subject := APISubject(js, "CONSUMER.MSG.NEXT."+consumer.Stream+"."+consumer.Name)
	if err := conn.PublishRequest(subject, sub.Subject, fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"no_wait":true}`, most, bytes)); err != nil {
		return nil, err
	}
	return collect(ctx, answers, most, bytes)
}

// collect returns the entries that answer a pull. If NATS falls silent, it returns those that have come.
func collect(ctx context.Context, answers <-chan *nats.Msg, most, bytes int) (entries []*nats.Msg, _ error) {
	silence := time.NewTimer(limits.NATSTimeout)
	defer silence.Stop()
	for len(entries) < most && bytes > 0 {
		select {
		case msg := <-answers:
			if msg.Reply == "" { // An entry has a subject for its acknowledgement.
				return entries, refusalOf(msg.Header)
			}
			entries = append(entries, msg)
			bytes -= msg.Size()
			silence.Reset(limits.NATSTimeout)
		case <-silence.C:
			switch {
			case len(answers) > 0: // It is this process that was held up.
			case len(entries) > 0:
				return entries, nil
			default:
				return nil, errUnanswered
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return entries, nil
}

// refusalOf returns nil for a status which says only that the consumer has no more, or that the pull is full.
func refusalOf(status nats.Header) error {
	code, description := status.Get("Status"), status.Get("Description")
	switch {
	case code == "404", code == "408", description == "Message Size Exceeds MaxBytes", description == "Batch Completed":
		return nil
	case code == "503":
		return nats.ErrNoResponders
	}
	return fmt.Errorf("NATS refused a pull: %s %s", code, description)
}
