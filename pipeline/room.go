package pipeline

import (
	"context"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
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
	if err := l.await(); err != nil {
		return false, err
	}
	return l.writer.AddControlOnce(ctx, key, c, id)
}

func (s *service) hasRoom() error {
	if err := s.await(); err != nil {
		return err
	}
	return s.storage.HasRoom()
}

// stored sets room aside for a message and its outcome.
func (s *service) stored(bytes int, duplicate bool) {
	if duplicate {
		s.metrics.Duplicates.Inc()
	} else {
		s.storage.Spend(bytes + limits.OutcomeRoom)
	}
}
