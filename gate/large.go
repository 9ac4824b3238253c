package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/turngate/turngate/internal/kit/bulk"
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

// traffic keeps large documents from using up the memory, or the connection to NATS that chat shares.
type traffic struct {
	// places is for the requests that have a large content in memory, until they have been answered.
	places bulk.Places
	// receiving and sending each have a value for every large body that is on its way.
	receiving, sending chan struct{}
}

func newTraffic() *traffic {
	return &traffic{places: bulk.NewPlaces(limits.LargeRequests), receiving: make(chan struct{}, 2), sending: make(chan struct{}, 1)}
}

// placeFor waits for one of the places if a record's content is large.
func (t *traffic) placeFor(ctx context.Context, r record) error {
	if r.Latest.Size <= limits.LargeDocument {
		return nil
	}
	return crowded(t.places.Take(ctx))
}

// enter waits until a channel has room for one more value.
func enter(ctx context.Context, slots chan<- struct{}) error {
	select {
	case slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return crowded(ctx.Err())
	}
}

func crowded(cause error) error {
	if cause == nil {
		return nil
	}
	return unavailable(fmt.Errorf("too many large documents are being read or written (%w)", cause))
}

// swapAnySize is [Gate.swap] for a write that may turn out to need a large content. It waits for its place
// outside the swap, because those who hold the places may be waiting in the queue of the same document.
func (g *Gate) swapAnySize(ctx context.Context, paths []names.Path, id string, decide func(context.Context, lastRecords) ([]addition, error)) (swapped, error) {
	done, err := g.swap(bulk.WithoutWaiting(ctx), paths, id, decide)
	if !errors.Is(err, bulk.ErrNoPlace) {
		return done, err
	}
	if err := g.archive.traffic.places.Take(ctx); err != nil {
		return swapped{}, crowded(err)
	}
	return g.swap(ctx, paths, id, decide)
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
	if err := enter(ctx, g.archive.traffic.sending); err != nil {
		return swapped{}, err
	}
	defer func() { <-g.archive.traffic.sending }()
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
