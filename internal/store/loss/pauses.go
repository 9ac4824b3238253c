package loss

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// ListPauses gives each paused conversation that has no counter one which says so. Listings go by the counters,
// and a conversation that waits for staff has no turn to rebuild its own. It is safe at any time.
func ListPauses(ctx context.Context, log journal.Log) error {
	outcomes, err := log.LastOutcomes(ctx)
	if err != nil {
		return err
	}
	_, err = inParallel(ctx, slices.Collect(maps.Keys(outcomes)), func(ctx context.Context, key names.Key) (struct{}, error) {
		return struct{}{}, listPause(ctx, log, key, outcomes[key])
	})
	return err
}

func listPause(ctx context.Context, log journal.Log, key names.Key, lastOutcome uint64) error {
	js, ns := log.JetStream, log.Namespace
	_, entry, err := log.Entry(ctx, lastOutcome)
	outcome, _ := entry.Body.(journal.Outcome)
	if outcome.Pause == nil {
		return err
	}
	// The counter names no outcome, so no turn relies on it. If a turn has made one meanwhile, that is newer.
	_, err = stream.SwapJSON(ctx, js, ns.BucketKey("counters", key), journal.Counter{Paused: true, PausedUntil: outcome.Pause.Until}, 0)
	if errors.Is(err, stream.ErrRefused) {
		return nil
	}
	if err != nil {
		return err
	}
	// An erase may have passed just before the write.
	if _, entry, err = log.Entry(ctx, lastOutcome); err != nil || entry.Body != nil {
		return err
	}
	return wipe(ctx, js, ns, key)
}
