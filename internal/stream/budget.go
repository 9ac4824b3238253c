package stream

import (
	"context"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/limits"
)

// Budgeted is a JetStream client whose reads count against a bot's share of the process's bytes.
type Budgeted struct {
	jetstream.JetStream
	Share *budget.Share
}

// ShareOf returns the share that a client's reads count against, or nil.
func ShareOf(js jetstream.JetStream) *budget.Share {
	switch js := js.(type) {
	case *Budgeted:
		return js.Share
	case *Grouped:
		return ShareOf(js.JetStream)
	}
	return nil
}

// AskAny makes a direct read, such as "DIRECT.GET.ORDERS", which any replica may answer.
func AskAny(ctx context.Context, js jetstream.JetStream, call string, question []byte) (*nats.Msg, error) {
	ctx, ticket, err := ShareOf(js).Read(ctx)
	if err != nil {
		return nil, err
	}
	defer ticket.Release()
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	return js.Conn().RequestWithContext(ctx, APISubject(js, call), question)
}

// PullBytes is how many bytes to ask a consumer for at a time. The largest entry must fit, or it would never be delivered.
func PullBytes(conn *nats.Conn, consumer jetstream.ConsumerConfig) int {
	const subjects = 16 << 10 // NATS counts them too.
	bytes := max(int(conn.MaxPayload()), limits.NATSPayload) + subjects
	if consumer.MaxRequestMaxBytes > 0 {
		return min(bytes, consumer.MaxRequestMaxBytes)
	}
	return bytes
}
