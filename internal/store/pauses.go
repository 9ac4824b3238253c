package store

import (
	"context"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/store/loss"
)

var listingBackoff = backoff.Curve{First: surveyEvery, Longest: 10 * time.Minute}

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
		for failures := 1; ctx.Err() == nil; failures++ {
			err := loss.ListPauses(ctx, s.Log())
			if err == nil || ctx.Err() != nil {
				break
			}
			s.logger.Warn("paused conversations may be missing from listings; retrying", "error", err)
			_ = listingBackoff.Sleep(ctx, failures)
		}
	}
}
