package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// ErrRefused means that the entry named as the last one is not, or that
// another write was in flight.
var ErrRefused = errors.New("the log has moved on")

// codeDuplicateInFlight means that a cluster is still storing a message with the same id.
const codeDuplicateInFlight jetstream.ErrorCode = 10158

var inFlightBackoff = backoff.Curve{First: 2 * time.Millisecond, Longest: 100 * time.Millisecond}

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

// Append stores record on condition that after is the conversation's last entry.
func (w Writer) Append(ctx context.Context, key names.Key, record Record, after uint64) (uint64, error) {
	header, data, err := encodeRecord(record)
	if err != nil {
		return 0, err
	}
	header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(after, 10))
	ack, err := Publish(ctx, w.JetStream, &nats.Msg{Subject: w.Namespace.Chat(key), Header: header, Data: data})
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
	f.Format, f.Conversation = Format, key.Conversation()
	data, err := Marshal(f)
	if err != nil {
		return err
	}
	_, err = Publish(ctx, w.JetStream, &nats.Msg{
		Subject: w.Namespace.Failures(key) + "." + strconv.FormatUint(f.Seq, 10),
		Header:  nats.Header{jetstream.ExpectedLastSubjSeqHeader: {"0"}},
		Data:    data,
	})
	if ErrorCode(err) == jetstream.JSErrCodeStreamWrongLastSequence {
		return nil
	}
	return err
}

// Publish stores msg on whichever stream has its subject. A condition that fails is [ErrRefused].
func Publish(ctx context.Context, js jetstream.JetStream, msg *nats.Msg) (jetstream.PubAck, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	for tries := 1; ; tries++ {
		ack, err := js.PublishMsg(ctx, msg)
		if err == nil {
			return *ack, nil
		}
		if ErrorCode(err) != codeDuplicateInFlight || inFlightBackoff.Sleep(ctx, tries) != nil {
			return jetstream.PubAck{}, Translate(err)
		}
	}
}

// Translate puts an error from NATS into the words of this package.
func Translate(err error) error {
	switch code := ErrorCode(err); {
	case code == jetstream.JSErrCodeStreamWrongLastSequence, code == jetstream.JSErrCodeStreamWrongLastSequenceConstant:
		return fmt.Errorf("%w: %w", ErrRefused, err)
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		// With no buffer for reconnects, this is how the client says that it is offline.
		return nats.ErrDisconnected
	}
	return err
}

// ErrorCode is the code with which JetStream refused something, or 0.
func ErrorCode(err error) jetstream.ErrorCode {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode
	}
	return 0
}
