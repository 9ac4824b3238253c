// Package ingest is the way in for Go programs: it validates a message,
// deduplicates it and appends it to its conversation's log.
//
// A message is acknowledged only once it is stored. Deduplicating and storing
// are one write, so after an error it is always safe to send a message again
// under the same id. One without an id may then be stored twice.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
)

// Every error from Send wraps one of these, and says what to do next.
var (
	// ErrInvalid means that the conversation id or the message is malformed or empty.
	ErrInvalid = errors.New("invalid message")
	// ErrTooLarge means that the text is over 64 KiB.
	ErrTooLarge = errors.New("message too large")
	// ErrUnavailable means that NATS is away or full. Send the message again.
	ErrUnavailable = errors.New("storage unavailable")
)

// Message is something that a person said.
type Message struct {
	// ID is optional, and unique within the conversation. A repeated one is stored once.
	ID   string
	Text string
}

// Ack says that a message is stored.
type Ack struct {
	// ID is the message's own id, or the one that it was given.
	ID string `json:"id"`
	// Seq is its place in the log.
	Seq uint64 `json:"seq"`
	// Duplicate is true if it was stored before. Seq is then that of the first copy.
	Duplicate bool `json:"duplicate"`
}

// Producer sends messages to workers that run elsewhere. A program that runs
// its own can call Send on its pipeline. It is safe for concurrent use.
type Producer struct{ log journal.Writer }

// NewProducer returns a producer for a namespace, or for "turngate" if that is empty.
func NewProducer(js jetstream.JetStream, namespace string) (*Producer, error) {
	ns, err := names.ParseNamespace(cmp.Or(namespace, names.Default))
	if err != nil {
		return nil, err
	}
	return &Producer{log: journal.Writer{JetStream: js, Namespace: ns}}, nil
}

// Send stores m in a conversation, whose id is any UTF-8 text of up to 256 bytes.
func (p *Producer) Send(ctx context.Context, conversation string, m Message) (Ack, error) {
	message := journal.Message{ID: m.ID, Text: m.Text}
	key, err := names.KeyOf(conversation)
	if err = cmp.Or(err, message.Validate()); err != nil {
		return Ack{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if err := message.CheckSize(); err != nil {
		return Ack{}, fmt.Errorf("%w: %w", ErrTooLarge, err)
	}
	seq, duplicate, err := p.log.AddMessage(ctx, key, message)
	if err != nil {
		return Ack{}, fmt.Errorf("%w: NATS did not confirm the message (%w); send it again under the same id", ErrUnavailable, err)
	}
	return Ack{ID: cmp.Or(m.ID, journal.DefaultID(seq)), Seq: seq, Duplicate: duplicate}, nil
}
