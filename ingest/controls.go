package ingest

import (
	"context"
	"time"

	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
)

// Edit replaces a message's text. If it is pending, a draft that used the old
// text is discarded. If it was answered, only the history is corrected.
func (p *Producer) Edit(ctx context.Context, conversation, id, text string) (Ack, error) {
	return p.control(ctx, conversation, journal.Control{Kind: journal.Edit, ID: id, Text: text})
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
// for that long. What is pending, or is said meanwhile, becomes context and is
// never answered. It does not shorten a pause that is in force.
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

// Reset empties the history, and discards an unclaimed draft that was shown it. What is pending is still answered.
func (p *Producer) Reset(ctx context.Context, conversation string) (Ack, error) {
	return p.control(ctx, conversation, journal.Control{Kind: journal.Reset})
}

func (p *Producer) control(ctx context.Context, conversation string, c journal.Control) (Ack, error) {
	return (*intake.Intake)(p).Control(ctx, conversation, c)
}
