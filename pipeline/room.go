package pipeline

import (
	"context"
	"fmt"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
)

// channelLog is the log behind the check for room, for input that is validated already.
type channelLog struct{ *service }

func (l channelLog) AddMessage(ctx context.Context, key names.Key, m journal.Message) (uint64, bool, error) {
	if err := l.hasRoom(); err != nil {
		return 0, false, err
	}
	seq, duplicate, err := l.writer.AddMessage(ctx, key, m)
	if err == nil {
		l.stored(len(m.Text)+len(m.Metadata), duplicate)
	}
	return seq, duplicate, err
}

func (l channelLog) AddControlOnce(ctx context.Context, key names.Key, c journal.Control, id string) (bool, error) {
	isEdit, ready := c.Kind == journal.Edit, l.await
	if isEdit {
		ready = l.hasRoom
	}
	if err := ready(); err != nil {
		return false, err
	}
	duplicate, err := l.writer.AddControlOnce(ctx, key, c, id)
	if err == nil && isEdit && !duplicate {
		l.stored(len(c.Text), false)
	}
	return duplicate, err
}

func (s *service) edit(ctx context.Context, conversation, id, text string) (ingest.Ack, error) {
	if err := s.hasRoom(); err != nil {
		return ingest.Ack{}, unavailable(err)
	}
	ack, err := s.backend.Producer.Edit(ctx, conversation, id, text)
	if err == nil {
		s.stored(len(text), false)
	}
	return ack, err
}

func (s *service) typing(ctx context.Context, conversation string) (ingest.Ack, error) {
	if err := s.hasRoom(); err != nil {
		return ingest.Ack{}, unavailable(err)
	}
	return s.backend.Producer.Typing(ctx, conversation)
}

func (s *service) hasRoom() error {
	if err := s.await(); err != nil {
		return err
	}
	return s.storage.HasRoom()
}

// admit takes bytes from the room that is left, if there is any.
func (s *service) admit(bytes int) error {
	err := s.storage.HasRoom()
	if err == nil {
		s.storage.Spend(bytes)
	}
	return err
}

// admitMessage lets the repeat of a stored message through, since a refusal
// would tell its producer that it will not be answered.
func (s *service) admitMessage(ctx context.Context, conversation string, m ingest.Message) error {
	if err := s.await(); err != nil {
		return unavailable(err)
	}
	if err := s.admission.pace(conversation); err != nil {
		return err
	}
	refusal := unavailable(s.storage.HasRoom())
	if refusal == nil && !m.Context && !m.Staff {
		refusal = s.admission.checkPending(ctx, conversation)
	}
	if refusal == nil || m.ID == "" {
		return refusal
	}
	if key, err := names.KeyOf(conversation); err == nil {
		if stored, _ := s.writer.Remembers(ctx, key, m.ID); stored {
			return nil
		}
	}
	return refusal
}

func unavailable(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ingest.ErrUnavailable, cause)
}

// stored sets room aside for a message or an edit, and its outcome.
func (s *service) stored(bytes int, duplicate bool) {
	if duplicate {
		s.metrics.Duplicates.Inc()
	} else {
		s.storage.Spend(bytes + s.storage.OutcomeRoom())
	}
}
