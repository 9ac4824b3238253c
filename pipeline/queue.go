package pipeline

import (
	"context"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/names"
)

// queueEarlierWaits lists those who were waiting for a human when an earlier release's data was opened.
// That release kept no index, and such a conversation may have no further turn to make its entry.
func (b *bot) queueEarlierWaits(ctx context.Context) {
	log := b.store.Log()
	if log.Upgraded.IsZero() {
		return
	}
	for range backoff.Patient.Tries(ctx) {
		err := indexWaitsOnce(ctx, log)
		if err == nil || ctx.Err() != nil {
			return
		}
		b.worker.Logger.Warn("people who waited before the upgrade may be missing from the queue; retrying", "error", err)
	}
}

// indexWaitsOnce reads the headers of the whole chat stream, unless a note says that this has been done.
func indexWaitsOnce(ctx context.Context, log journal.Log) error {
	_, done, err := log.Note(ctx, names.QueueBuilt)
	if err != nil || done > 0 {
		return err
	}
	outcomes, err := log.LastOutcomes(ctx)
	if err != nil {
		return err
	}
	for key := range outcomes {
		var state ledger.Ledger
		err := log.WalkTurn(ctx, key, 0, state.Apply)
		if err == nil && state.Wait.IsOpen() {
			err = log.IndexWait(ctx, key, state.Wait, state.Tail)
		}
		if err != nil {
			return err
		}
	}
	_, err = log.SetNote(ctx, names.QueueBuilt, nil, 0)
	return err
}
