// Package ingest lets Go programs send messages and controls to conversations.
//
// Input is acknowledged only once it is stored. Deduplicating and storing are
// one write, so after an error it is always safe to send a message again under
// the same id. One without an id may then be stored twice.
package ingest

import (
	"cmp"
	"context"
	"time"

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
	// ErrNotFound means that there is no message to edit or delete, or no reply to bounce.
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

// Edit replaces a message's text. If it is pending, a draft that used the old
// text is discarded. If it was answered, only the history is corrected.
func (p *Producer) Edit(ctx context.Context, conversation, id, text string) (Ack, error) {
	return p.control(ctx, conversation, journal.Control{Kind: journal.Edit, ID: id, Text: text})
}

// EditAt is [Producer.Edit] for edits that may arrive out of order. If the message has
// an edit that was written later, nothing is stored, and the answer is a duplicate of that.
func (p *Producer) EditAt(ctx context.Context, conversation, id, text string, written time.Time) (Ack, error) {
	return p.control(ctx, conversation, journal.Control{Kind: journal.Edit, ID: id, Text: text, Edited: written})
}

// Delete withdraws a message, from the prompt or from the history.
func (p *Producer) Delete(ctx context.Context, conversation, id string) (Ack, error) {
	return p.control(ctx, conversation, journal.Control{Kind: journal.Delete, ID: id})
}

// Typing extends an open window, up to its cap. It starts no turn and discards no draft.
func (p *Producer) Typing(ctx context.Context, conversation string) (Ack, error) {
	return p.control(ctx, conversation, journal.Control{Kind: journal.Typing})
}

// Pause lets a person take over, until [Producer.Resume] or, if length is not 0,
// for that long. What is pending, or is said meanwhile, becomes context and waits for
// a human's answer. It does not shorten a pause that is in force.
func (p *Producer) Pause(ctx context.Context, conversation string, length time.Duration) (Ack, error) {
	c := journal.Control{Kind: journal.PauseControl}
	if length != 0 {
		c.For = length.String()
	}
	return p.control(ctx, conversation, c)
}

// Resume ends a pause.
func (p *Producer) Resume(ctx context.Context, conversation string) (Ack, error) {
	return p.control(ctx, conversation, journal.Control{Kind: journal.Resume})
}

// Stop drops what is pending, and ends the retries of a reply. The next message is answered as usual.
func (p *Producer) Stop(ctx context.Context, conversation string) (Ack, error) {
	return p.control(ctx, conversation, journal.Control{Kind: journal.Stop})
}

// Reset clears the history and the agent's state, and discards an unclaimed draft that was shown either. What is pending is still answered.
func (p *Producer) Reset(ctx context.Context, conversation string) (Ack, error) {
	return p.control(ctx, conversation, journal.Control{Kind: journal.Reset})
}

// Bounce reports that a reply or a part, which a receiver had taken under that id, did not arrive after all.
// The reply leaves the history, and is listed among the failures. Call it only after Receive has returned.
func (p *Producer) Bounce(ctx context.Context, conversation, id, why string) (Ack, error) {
	return (*intake.Intake)(p).Bounce(ctx, conversation, id, why)
}

func (p *Producer) control(ctx context.Context, conversation string, c journal.Control) (Ack, error) {
	return (*intake.Intake)(p).Control(ctx, conversation, c)
}
