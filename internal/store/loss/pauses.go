package loss

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// KeepPausesListed puts the pauses and the names back into the counters after each wipe, until ctx ends. Listings go by the counters,
// and a conversation that waits for staff has no turn to rebuild its own. It runs beside the checks, since it reads the whole chat stream.
func (m *Monitor) KeepPausesListed(ctx context.Context) {
	for {
		select {
		case <-m.wiped:
		case <-ctx.Done():
			return
		}
		for range backoff.Patient.Tries(ctx) {
			err := m.listPauses(ctx)
			if err == nil || ctx.Err() != nil {
				break
			}
			m.Logger.Warn("paused conversations may be missing from listings; retrying", "error", err)
		}
	}
}

// listPauses gives a counter to each conversation that has none, and has a pause or a name to list. It is safe at any time.
func (m *Monitor) listPauses(ctx context.Context) error {
	outcomes, err := m.LastOutcomes(ctx)
	if err != nil {
		return err
	}
	_, err = inParallel(ctx, slices.Collect(maps.Keys(outcomes)), func(ctx context.Context, key names.Key) (struct{}, error) {
		return struct{}{}, m.listPause(ctx, key, outcomes[key])
	})
	return err
}

func (m *Monitor) listPause(ctx context.Context, key names.Key, lastOutcome uint64) error {
	_, entry, err := m.Entry(ctx, lastOutcome)
	outcome, _ := entry.Body.(journal.Outcome)
	if outcome.Pause == nil && outcome.Writers == "" {
		return err
	}
	counter := journal.Counter{Writers: outcome.Writers}
	if outcome.Pause != nil {
		counter.Paused, counter.PausedUntil = true, outcome.Pause.Until
	}
	// The counter names no outcome, so no turn relies on it. If a turn has made one meanwhile, that is newer.
	_, err = stream.SwapJSON(ctx, m.JetStream, m.Namespace.BucketKey("counters", key), counter, 0)
	if errors.Is(err, stream.ErrRefused) {
		return nil
	}
	if err != nil {
		return err
	}
	// An erase may have passed just before the write.
	if _, entry, err = m.Entry(ctx, lastOutcome); err != nil || entry.Body != nil {
		return err
	}
	return m.wipe(ctx, key)
}
