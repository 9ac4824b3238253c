package stream

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// publishOne is [jetstream.JetStream.PublishMsg] with a cheaper reading of the acknowledgement, of which a turn gets ten.
func publishOne(ctx context.Context, js jetstream.JetStream, msg *nats.Msg) (*jetstream.PubAck, error) {
	if _, hasDeadline := ctx.Deadline(); hasDeadline {
		answer, err := js.Conn().RequestMsgWithContext(ctx, msg)
		if err == nil {
			return decodeAck(answer.Data)
		}
		if !errors.Is(err, nats.ErrNoResponders) {
			return nil, err
		}
	}
	return js.PublishMsg(ctx, msg) // It has a timeout of its own, and waits for a stream that is changing its leader.
}

// publish makes one try at storing msg.
func (r *Requester) publish(ctx context.Context, msg *nats.Msg) (jetstream.PubAck, error) {
	answer, err := r.Request(ctx, msg)
	if err != nil {
		return jetstream.PubAck{}, err
	}
	ack, err := decodeAck(answer.Data)
	if err != nil {
		return jetstream.PubAck{}, err
	}
	return *ack, nil
}

func decodeAck(data []byte) (*jetstream.PubAck, error) {
	if ack := plainAck(data); ack != nil {
		return ack, nil
	}
	var answer struct {
		jetstream.PubAck
		Error *jetstream.APIError
	}
	switch err := json.Unmarshal(data, &answer); {
	case err == nil && answer.Error != nil:
		return nil, fmt.Errorf("nats: %w", answer.Error)
	case err != nil || answer.Stream == "":
		return nil, jetstream.ErrInvalidJSAck
	}
	return &answer.PubAck, nil
}

// plainAck reads an acknowledgement that has only a stream and a sequence. For any other it returns nil.
func plainAck(data []byte) *jetstream.PubAck {
	data, opened := bytes.CutPrefix(data, []byte(`{"stream":"`))
	data, closed := bytes.CutSuffix(data, []byte(`}`))
	name, digits, _ := bytes.Cut(data, []byte(`","seq":`))
	seq, err := strconv.ParseUint(string(digits), 10, 64)
	if !opened || !closed || err != nil || len(name) == 0 || bytes.ContainsAny(name, `"\`) {
		return nil
	}
	return &jetstream.PubAck{Stream: string(name), Sequence: seq}
}
