package journal

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/tracing"
)

// Log is the conversations of one namespace, with their replies and failures.
type Log struct {
	JetStream jetstream.JetStream
	Namespace names.Namespace
	// StaffPause is how long a staff reply pauses the bot. It is 0 in a program that runs no pipeline.
	StaffPause time.Duration
	// Upgraded is when a worker of format 3 first opened the log of an earlier release, or zero.
	// Until then, "written" and "pause" in a published message were fields of the producer's own.
	Upgraded time.Time
	// Standalone makes each walk take those two from the stream, for a program that runs no pipeline.
	Standalone bool
}

// Encode returns an entry as it is stored. If once is set, NATS deduplicates by it. A message passes its id.
// So may a delete, which then takes the place of a message that has yet to arrive.
func (l Log) Encode(key names.Key, body Body, once string) (*nats.Msg, error) {
	m, isMessage := body.(Message)
	if m.Pause {
		m.PauseFor = l.StaffPause // So that every reader agrees, whatever its own setting.
		body = m
	}
	header, data, err := encode(body)
	c, _ := body.(Control)
	if once != "" && (isMessage || c.Kind == Delete && c.ID == once) {
		header.Set(jetstream.MsgIDHeader, dedupeID(key, once))
	} else if once != "" {
		// The dot keeps this apart from message ids, and the digest makes any text fit a header.
		header.Set(jetstream.MsgIDHeader, fmt.Sprintf("%s.%x", key, sha256.Sum224([]byte(once))))
	}
	return &nats.Msg{Subject: l.Namespace.Chat(key), Header: header, Data: data}, err
}

// Remembers reports whether a message with that id was stored within the dedupe window, and is still there.
func (l Log) Remembers(ctx context.Context, key names.Key, id string) (bool, error) {
	seq, err := stream.LookUp(ctx, l.JetStream, l.Namespace.Chat(key), dedupeID(key, id))
	if seq == 0 {
		return false, err
	}
	return l.Has(ctx, seq)
}

// Has reports whether the entry at seq is still there.
func (l Log) Has(ctx context.Context, seq uint64) (bool, error) {
	stored, err := stream.AskLeader(ctx, l.JetStream, l.Namespace.ChatStream(), stream.Query{Seq: seq})
	return stored.Seq > 0, err
}

// Append stores an entry on condition that after is the conversation's last one.
func (l Log) Append(ctx context.Context, key names.Key, body Body, after uint64) (uint64, error) {
	msg, err := l.Encode(key, body, "")
	if err != nil {
		return 0, err
	}
	msg.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(after, 10))
	ack, err := stream.Publish(ctx, l.JetStream, msg)
	return ack.Sequence, err
}

// AddReply stores a reply on the reply stream, once for each id.
func (l Log) AddReply(ctx context.Context, key names.Key, id string, reply []byte) error {
	header := tracing.Of(ctx).AddTo(nats.Header{jetstream.MsgIDHeader: {id}})
	_, err := stream.Publish(ctx, l.JetStream, &nats.Msg{Subject: l.Namespace.Reply(key), Header: header, Data: reply})
	return err
}

// Stage is the part of a turn that failed.
type Stage string

// The stages that can fail.
const (
	TurnStage     Stage = "turn"
	DeliveryStage Stage = "delivery"
)

// Failure is an entry in the index of failed turns and deliveries, which saves reading every conversation.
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
func (l Log) AddFailure(ctx context.Context, key names.Key, f Failure) error {
	f.Format, f.Conversation = stream.Format, key.Conversation()
	f.Answers = append([]string{}, f.Answers...) // A wake-up has none, and readers expect a list.
	data, err := jsontext.Marshal(f)
	if err != nil {
		return err
	}
	_, err = stream.Publish(ctx, l.JetStream, &nats.Msg{
		Subject: l.Namespace.Failure(key, strconv.FormatUint(f.Seq, 10)),
		Header:  nats.Header{jetstream.ExpectedLastSubjSeqHeader: {"0"}},
		Data:    data,
	})
	if stream.ErrorCode(err) == jetstream.JSErrCodeStreamWrongLastSequence {
		return nil
	}
	return err
}
