package gate

import (
	"context"
	"errors"
	"fmt"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// replayIfLanded returns the results of the batch that has used the same idempotency key, or nil if none has.
func (g *Gate) replayIfLanded(ctx context.Context, b batch) ([]Result, error) {
	landed, err := g.archive.lookUp(ctx, b.writes[0].at, b.id)
	if err != nil || !landed.duplicate {
		return nil, err
	}
	return g.replay(ctx, b, landed)
}

// replay returns the versions that an idempotency key has found, if the same request made them.
func (g *Gate) replay(ctx context.Context, b batch, landed swapped) ([]Result, error) {
	switch last, err := g.archive.get(ctx, names.AllPaths, stream.Query{Seq: landed.last}); {
	case err != nil:
		return nil, err
	case last.seq == 0:
		return nil, errReplayGone(landed.last)
	case last.Request != b.request:
		return nil, fmt.Errorf("%w: a different write made version %d under this key; use a new key for each write", ErrKeyReused, landed.last)
	}
	results := make([]Result, b.versions())
	for i, w := range b.writes[:len(results)] {
		version := landed.seqOf(i, len(results))
		found, err := g.readVersion(ctx, w.path, version)
		if errors.Is(err, ErrNotFound) {
			return nil, errReplayGone(version)
		}
		if err != nil {
			return nil, err
		}
		results[i] = Result{Document: found.document(w.path), Replayed: true}
	}
	return resultsOf(results), nil
}

func errReplayGone(version uint64) error {
	return fmt.Errorf("%w: a write under this key made version %d, which has since been purged or pruned; to write again, use a new key", ErrNotFound, version)
}
