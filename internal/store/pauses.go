package store

import (
	"context"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/store/loss"
)

func (s *Store) noteWipe() {
	select {
	case s.wiped <- struct{}{}:
	default:
	}
}

// keepPausesListed puts the pauses back into the counters after each wipe, until ctx ends.
// It runs beside the surveys, since it reads the whole chat stream.
func (s *Store) keepPausesListed(ctx context.Context) {
	for {
		select {
		case <-s.wiped:
		case <-ctx.Done():
			return
		}
		for range backoff.Patient.Tries(ctx) {
			err := loss.ListPauses(ctx, s.Log())
			if err == nil || ctx.Err() != nil {
				break
			}
			s.logger.Warn("paused conversations may be missing from listings; retrying", "error", err)
		}
	}
}
