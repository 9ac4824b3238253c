// Package ingest lets Go programs send messages and controls to conversations.
//
// Input is acknowledged only once it is stored. Deduplicating and storing are
// one write, so after an error it is always safe to send a message again under
// the same id. One without an id may then be stored twice.
package ingest

import (
	"cmp"
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/chat"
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

// The words that a producer uses. Package chat describes their fields.
type (
	// Message is something that a person said.
	Message = chat.Message
	// Saying is something that staff or your application says to a person.
	Saying = chat.Say
	// Attachment is a file.
	Attachment = chat.Attachment
	// Ack says that input is stored.
	Ack = chat.Ack
)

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
	return (*intake.Intake)(p).Message(ctx, conversation, journal.Message{Message: m})
}

// Say sends something as a reply is sent: in order, with receipts and retries, and also during a pause. It then becomes history.
func (p *Producer) Say(ctx context.Context, conversation string, s Saying) (Ack, error) {
	return (*intake.Intake)(p).Say(ctx, conversation, journal.Say{Say: s})
}
