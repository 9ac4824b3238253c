package ingest

import (
	"context"
	"fmt"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/ledger"
	"github.com/turngate/turngate/internal/names"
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

// Reset empties the history. What is pending is still answered.
func (p *Producer) Reset(ctx context.Context, conversation string) (Ack, error) {
	return p.control(ctx, conversation, journal.Control{Kind: journal.Reset})
}

func (p *Producer) control(ctx context.Context, conversation string, c journal.Control) (Ack, error) {
	key, err := check(conversation, c.Validate(), journal.Message{Text: c.Text}.CheckSize())
	if err == nil && c.ID != "" {
		err = p.find(ctx, key, c.ID)
	}
	if err != nil {
		return Ack{}, err
	}
	seq, err := p.log.AddControl(ctx, key, c)
	if err != nil {
		return Ack{}, unconfirmed(err)
	}
	return Ack{ID: c.ID, Seq: seq}, nil
}

// find reads the conversation only for a message that NATS does not remember.
func (p *Producer) find(ctx context.Context, key names.Key, id string) error {
	found, err := p.log.Remembers(ctx, key, id)
	if err == nil && !found {
		err = p.log.Walk(ctx, key, func(entry journal.Entry) {
			switch body := entry.Body.(type) {
			case journal.Message:
				found = found || body.ID == id
			case journal.Outcome: // Retention may have left the message only here.
				found = found || ledger.Has(body.History, id) || body.Recap != nil && ledger.Has(body.Recap.Messages, id)
			}
		})
	}
	switch {
	case err != nil:
		return unconfirmed(err)
	case !found:
		return fmt.Errorf("%w: the conversation has none with the id %q; check both ids, or send the message first", ErrNotFound, id)
	}
	return nil
}
