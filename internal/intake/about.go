package intake

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
)

var errReplyErased = fmt.Errorf("%w: the reply has just been erased", ErrNotFound)

// About returns a copy for input about the reply at a sequence. It refuses that with [ErrNotFound] once the reply has been erased.
func (in Intake) About(reply uint64) *Intake {
	in.about = reply
	return &in
}

// append publishes an entry. One that is about a reply is stored on condition that the log has not changed
// since it had that reply. An erase removes the oldest entries first, so it then removes this one too.
func (in *Intake) append(ctx context.Context, msg *nats.Msg) (jetstream.PubAck, error) {
	js := in.log.JetStream
	if in.about == 0 {
		return stream.Publish(ctx, js, msg)
	}
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	for range backoff.Conflict.Tries(ctx) {
		last, err := stream.AskLeader(ctx, js, in.log.Namespace.ChatStream(), stream.Query{LastFor: msg.Subject})
		if err != nil {
			return jetstream.PubAck{}, err
		}
		if err := in.stillHas(ctx, in.about); err != nil {
			return jetstream.PubAck{}, err
		}
		msg.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(last.Seq, 10))
		if ack, err := stream.Publish(ctx, js, msg); !errors.Is(err, stream.ErrRefused) {
			return ack, err
		}
	}
	return jetstream.PubAck{}, stream.ErrRefused
}

func (in *Intake) stillHas(ctx context.Context, reply uint64) error {
	found, err := in.log.Has(ctx, reply)
	if err == nil && !found {
		return errReplyErased
	}
	return err
}
