package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

const (
	// largeCommit is the size from which the tenth of the storage that is kept free may not be enough.
	largeCommit = 128 << 10
	// largeCommits gets an empty entry with each of those, while the storage is nearly full. No document's path has these tokens.
	largeCommits names.Path = "=large"
	// ampleRoom is more than the large commits of all workers can take together, since NATS has at most 50 batches under way.
	ampleRoom = 50 * limits.Commit
)

// holdFor waits until the request may have a record's content in memory, if that is large.
func (a archive) holdFor(ctx context.Context, r record) error {
	if r.Latest.Size <= limits.LargeDocument {
		return nil
	}
	return crowded(a.share.HoldDocuments(ctx))
}

func crowded(cause error) error {
	if cause == nil {
		return nil
	}
	return unavailable(fmt.Errorf("too many large documents are being read or written (%w)", cause))
}

// anySize runs something that may turn out to need large contents. If the memory for those is in use, it waits and runs it again.
// It does not wait in the middle, where it would keep what it has read, and locks that those who have the memory may need.
func anySize[T any](ctx context.Context, share *budget.Share, run func(context.Context) (T, error)) (T, error) {
	result, err := run(budget.WithoutWaiting(ctx))
	if !errors.Is(err, budget.ErrSpent) {
		return result, err
	}
	if err := share.HoldDocuments(ctx); err != nil {
		return *new(T), crowded(err)
	}
	return run(ctx)
}

// swapAnySize is [Gate.swap] for a write that may turn out to need a large content.
func (g *Gate) swapAnySize(ctx context.Context, paths []names.Path, id string, decide func(context.Context, lastRecords) ([]addition, error)) (swapped, error) {
	return anySize(ctx, g.archive.share, func(ctx context.Context) (swapped, error) { return g.swap(ctx, paths, id, decide) })
}

// sizeOf returns about how many bytes additions take to store, and whether they make a large batch.
func sizeOf(additions []addition) (size int, isLarge bool) {
	for _, a := range additions {
		size += a.next.storedSize()
	}
	return size, size > limits.LargeDocument || len(additions) > 1 && size > largeCommit
}

// makeRoom checks that the storage has room for additions. Large ones that do not fit are not counted against it, which would keep messages out.
func (g *Gate) makeRoom(ctx context.Context, additions []addition, admitted *int) error {
	size, isLarge := sizeOf(additions)
	if isLarge && size > *admitted {
		if err := g.fits(ctx, size); err != nil {
			return err
		}
	}
	return g.admit(size, admitted)
}

func (g *Gate) fits(ctx context.Context, size int) error {
	if g.config.Fits == nil {
		return nil
	}
	if err := g.config.Fits(ctx, size); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return nil
}

// appendAnySize is [archive.append], but sends one large batch at a time.
//
// A single NATS server that meets its limit in the middle of an atomic batch keeps the first half. So near that limit
// a large one is made conditional on the last large one, and no other can take the room after it has been measured.
func (g *Gate) appendAnySize(ctx context.Context, additions []addition, id string) (swapped, error) {
	size, isLarge := sizeOf(additions)
	if !isLarge {
		return g.archive.append(ctx, additions, id)
	}
	select {
	case g.sending <- struct{}{}:
		defer func() { <-g.sending }()
	case <-ctx.Done():
		return swapped{}, crowded(ctx.Err())
	}
	if g.fits(ctx, size+ampleRoom) != nil {
		last, err := g.archive.head(ctx, largeCommits)
		if err == nil {
			err = g.fits(ctx, size)
		}
		if err != nil {
			return swapped{}, err
		}
		additions = slices.Concat([]addition{{at: largeCommits, after: last.seq}}, additions)
	}
	return g.archive.append(ctx, additions, id)
}
