package journal

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
)

// Writer appends to the streams of one namespace.
type Writer struct {
	JetStream jetstream.JetStream
	Namespace names.Namespace
}

// AddMessage stores m, unless its id was stored before.
func (w Writer) AddMessage(ctx context.Context, key names.Key, m Message) (seq uint64, duplicate bool, err error) {
	msg := &nats.Msg{Subject: w.Namespace.Chat(key)}
	if m.ID != "" {
		msg.Header = nats.Header{jetstream.MsgIDHeader: {dedupeID(key, m.ID)}}
	}
	if msg.Data, err = Marshal(m); err != nil {
		return 0, false, err
	}
	ack, err := Publish(ctx, w.JetStream, msg)
	return ack.Sequence, ack.Duplicate, err
}

// AddControl stores c.
func (w Writer) AddControl(ctx context.Context, key names.Key, c Control) (uint64, error) {
	ack, err := w.add(ctx, key, c, nil)
	return ack.Sequence, err
}

// AddControlOnce stores c, unless a control with that id was stored before.
func (w Writer) AddControlOnce(ctx context.Context, key names.Key, c Control, id string) (duplicate bool, err error) {
	// No key has a dot, so this is no message's id. The digest fits a header whatever the id is.
	ack, err := w.add(ctx, key, c, nats.Header{jetstream.MsgIDHeader: {fmt.Sprintf("%s.%x", key, sha256.Sum224([]byte(id)))}})
	return ack.Duplicate, err
}

func (w Writer) add(ctx context.Context, key names.Key, body Body, condition nats.Header) (jetstream.PubAck, error) {
	header, data, err := encode(body)
	if err != nil {
		return jetstream.PubAck{}, err
	}
	maps.Copy(header, condition)
	return Publish(ctx, w.JetStream, &nats.Msg{Subject: w.Namespace.Chat(key), Header: header, Data: data})
}

// Remembers reports whether a message with that id was stored within the dedupe window, and is still there.
func (w Writer) Remembers(ctx context.Context, key names.Key, id string) (bool, error) {
	seq, err := LookUp(ctx, w.JetStream, w.Namespace.Chat(key), dedupeID(key, id))
	if seq == 0 {
		return false, err
	}
	stored, err := AskLeader(ctx, w.JetStream.Conn(), w.Namespace.ChatStream(), Query{Seq: seq})
	return stored.Seq > 0, err
}

// Append stores an entry on condition that after is the conversation's last one.
func (w Writer) Append(ctx context.Context, key names.Key, body Body, after uint64) (uint64, error) {
	ack, err := w.add(ctx, key, body, nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(after, 10)}})
	return ack.Sequence, err
}

// AddReply stores a reply on the reply stream, once for each id.
func (w Writer) AddReply(ctx context.Context, key names.Key, id string, reply []byte) error {
	header := nats.Header{jetstream.MsgIDHeader: {id}}
	_, err := Publish(ctx, w.JetStream, &nats.Msg{Subject: w.Namespace.Reply(key), Header: header, Data: reply})
	return err
}

// Stage is the part of a turn that failed.
type Stage string

// The stages that can fail.
const (
	TurnStage     Stage = "turn"
	DeliveryStage Stage = "delivery"
)

// Failure points to a failed turn or delivery from a stream of its own, so
// that finding one does not take reading every conversation.
type Failure struct {
	Format       int      `json:"format"`
	ID           string   `json:"id"`
	Conversation string   `json:"conversation"`
	Seq          uint64   `json:"seq"` // of the outcome
	Stage        Stage    `json:"stage"`
	Answers      []string `json:"answers"`
	Error        string   `json:"error"`
}

// AddFailure stores f, once for each outcome.
func (w Writer) AddFailure(ctx context.Context, key names.Key, f Failure) error {
	f.Format, f.Conversation = BaseFormat, key.Conversation()
	data, err := Marshal(f)
	if err != nil {
		return err
	}
	_, err = Publish(ctx, w.JetStream, &nats.Msg{
		Subject: w.Namespace.Failure(key, strconv.FormatUint(f.Seq, 10)),
		Header:  nats.Header{jetstream.ExpectedLastSubjSeqHeader: {"0"}},
		Data:    data,
	})
	if ErrorCode(err) == jetstream.JSErrCodeStreamWrongLastSequence {
		return nil
	}
	return err
}
