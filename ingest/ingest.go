// Package ingest lets Go programs send messages and controls to conversations.
//
// Input is acknowledged only once it is stored. Deduplicating and storing are
// one write, so after an error it is always safe to send a message again under
// the same id. One without an id may then be stored twice.
package ingest

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
)

// Every error of a [Producer] wraps one of these, and says what to do next.
var (
	// ErrInvalid means that the conversation id or the input is malformed or empty.
	ErrInvalid = intake.ErrInvalid
	// ErrTooLarge means that the text, the attachments or the metadata are over their limit.
	ErrTooLarge = intake.ErrTooLarge
	// ErrNotFound means that there is no message to edit or delete.
	ErrNotFound = intake.ErrNotFound
	// ErrErased means that the id was that of a message or a say which has been erased, so nothing was stored. Something new needs a new id.
	ErrErased = intake.ErrErased
	// ErrTooMany means that a conversation is over a pipeline's limit of rate or of pending messages.
	ErrTooMany = intake.ErrTooMany
	// ErrUnavailable means that NATS is away or full. Send the input again.
	ErrUnavailable = intake.ErrUnavailable
)

// Message is something that a person said. It needs text or an attachment.
type Message struct {
	// ID is optional, and unique within the conversation. A repeated one is stored once.
	ID   string
	Text string
	// Author is put before each of the message's lines in the prompt. Set it in a group.
	Author      string
	Attachments []Attachment
	// Metadata is any JSON. It reaches the model, and comes back with the reply.
	Metadata json.RawMessage
	// Context keeps the message for later prompts, without asking for a reply.
	Context bool
	// Staff marks context that was written by your own staff.
	Staff bool
	// Button is the id of a reply's button, if the message is a tap on that.
	Button string
}

// Attachment is a file, at URL or as Data. With neither, the model is only told of it.
type Attachment struct {
	// Type is its media type, such as image/jpeg.
	Type string
	Name string
	URL  string
	Data []byte
}

// Ack says that input is stored.
type Ack struct {
	// ID is the message's own id, or the one that it was given.
	ID string `json:"id,omitempty"`
	// Seq is the place in the log.
	Seq uint64 `json:"seq"`
	// Duplicate is true for a message that was stored before. Seq is then that of the first copy.
	Duplicate bool `json:"duplicate"`
}

// Producer sends input to a namespace's workers, wherever they run. It is safe for concurrent use.
type Producer intake.Intake

// NewProducer returns a producer for a namespace, or for "turngate" if that is empty.
func NewProducer(js jetstream.JetStream, namespace string) (*Producer, error) {
	ns, err := names.ParseNamespace(cmp.Or(namespace, names.Default))
	if err != nil {
		return nil, err
	}
	return (*Producer)(intake.Direct(journal.Log{JetStream: js, Namespace: ns})), nil
}

// Send stores m in a conversation, whose id is any UTF-8 text of up to 256 bytes.
// If ctx has an OpenTelemetry span, the turn continues its trace.
func (p *Producer) Send(ctx context.Context, conversation string, m Message) (Ack, error) {
	message := journal.Message{ID: m.ID, Text: m.Text, Author: m.Author, Metadata: m.Metadata, Context: m.Context, Staff: m.Staff, Button: journal.ButtonID(m.Button)}
	for _, a := range m.Attachments {
		message.Attachments = append(message.Attachments, journal.Attachment(a))
	}
	ack, err := (*intake.Intake)(p).Message(ctx, conversation, message)
	return Ack(ack), err
}
