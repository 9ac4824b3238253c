package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// parallelReads is how many documents one request reads at once.
const parallelReads = 16

// raceBackoff begins far below [backoff.Conflict], since the write that won a race has landed already.
var raceBackoff = backoff.Curve{First: 200 * time.Microsecond, Longest: 20 * time.Millisecond}

// addition is a record to append, on condition that after is the last entry of its path.
type addition struct {
	at    names.Path
	after uint64
	next  record
	// guard says that only the condition counts, and the path stays as it is.
	guard bool
}

// swapped is what a swap has stored.
type swapped struct {
	// last is the sequence of the last addition. The others stand right before it.
	last uint64
	// duplicate says that nothing was stored, because an earlier swap had the same id. Then last is that one's.
	duplicate bool
}

// swap is the gate's compare-and-set loop, through which every document, queue and decision changes. It gives decide
// the last record of each path, appends all that decide returns or none of it, and starts over if another writer
// got in first. The paths must be sorted. If id is not empty, NATS stores nothing under it twice.
//
// The first tries use records that may be out of date, since the conditional append checks them. Nothing
// checks an error from decide, so that ends the loop only if the records came from the stream's leader.
// A writer that expects to be refused asks the leader outside the queue, so that it holds up none that can land.
func (g *Gate) swap(ctx context.Context, paths []names.Path, id string, decide func(context.Context, lastRecords) ([]addition, error)) (swapped, error) {
	storing := ctx // An append has a time of its own, which grows with its size.
	ctx, cancel := context.WithTimeout(ctx, limits.WriteTime)
	defer cancel()
	place := place{heads: g.heads, paths: paths}
	if err := place.await(ctx); err != nil {
		return swapped{}, tooBusy(err)
	}
	defer place.leave()

	lost := 0
	for from := memory; ; from = g.sourceAfter(from, len(paths)) {
		heads, err := g.readLast(ctx, paths, from)
		if err != nil {
			return swapped{}, err
		}
		additions, err := decide(ctx, heads)
		if err != nil && from == leader {
			return swapped{}, err
		}
		if err != nil {
			place.leave()
			continue
		}
		if err := place.await(ctx); err != nil {
			return swapped{}, tooBusy(err)
		}
		done, err := g.store(storing, additions, id)
		if !errors.Is(err, stream.ErrRefused) {
			return done, err
		}
		if from == leader {
			lost++
			if err := raceBackoff.Sleep(ctx, lost); err != nil {
				return swapped{}, tooBusy(err)
			}
		}
	}
}

// swapOne is [Gate.swap] for one path, with a record that makes no version.
func (g *Gate) swapOne(ctx context.Context, at names.Path, decide func(head record) (record, error)) (seq uint64, _ error) {
	done, err := g.swap(ctx, []names.Path{at}, "", func(_ context.Context, heads lastRecords) ([]addition, error) {
		head := heads.of(at)
		next, err := decide(head)
		return []addition{{at: at, after: head.seq, next: next}}, err
	})
	return done.last, err
}

// store appends additions and remembers them. It returns [stream.ErrRefused] if deciding again may help.
func (g *Gate) store(ctx context.Context, additions []addition, id string) (swapped, error) {
	done, err := g.appendAnySize(ctx, additions, id)
	if err != nil || done.duplicate {
		return done, err
	}
	for i, a := range additions {
		if !a.guard {
			g.heads.remember(a.at, a.next.storedAt(done.seqOf(i, len(additions))))
			g.announce(a.at, a.next.Queue)
		}
	}
	return done, nil
}

// seqOf returns the sequence of the ith of the last n additions.
func (s swapped) seqOf(i, n int) uint64 { return s.last - uint64(n-1-i) }

// source is where a try takes the last records from.
type source int

const (
	memory source = iota
	replica
	leader
)

// sourceAfter returns the source for the following try. Only a single path is read from a replica, because the reads
// of a whole commit cost too much to be repeated for each refusal. An embedded server's leader is as cheap to ask.
func (g *Gate) sourceAfter(s source, paths int) source {
	if s == memory && paths == 1 && !stream.IsEmbedded(g.archive.js) {
		return replica
	}
	return leader
}

// lastRecords has the last record of each of some sorted paths. A record may lack its content.
type lastRecords struct {
	paths   []names.Path
	records []record
	from    source
}

// of returns a path's record, or the zero record if the path was not read.
func (s lastRecords) of(at names.Path) record {
	if i, found := slices.BinarySearch(s.paths, at); found {
		return s.records[i]
	}
	return record{}
}

func (g *Gate) readLast(ctx context.Context, paths []names.Path, from source) (lastRecords, error) {
	heads := lastRecords{paths: paths, records: make([]record, len(paths)), from: from}
	if from == leader {
		return heads, g.readFromLeader(ctx, heads)
	}
	for i, at := range paths {
		if from == memory {
			heads.records[i] = g.heads.guess(at)
		} else {
			heads.records[i] = g.archive.quickHead(ctx, at)
		}
	}
	return heads, nil
}

// readFromLeader fills in the records. It keeps contents only up to the size of a commit, and the others are read again where they are needed.
func (g *Gate) readFromLeader(ctx context.Context, heads lastRecords) error {
	var kept atomic.Int64
	return inParallel(ctx, len(heads.paths), func(ctx context.Context, i int) error {
		head, err := g.readHead(ctx, heads.paths[i])
		if kept.Add(int64(len(head.body))) > limits.Commit {
			head = head.withoutContent()
		}
		heads.records[i] = head
		return err
	})
}

// inParallel calls do for each index below n, and returns the first error.
func inParallel(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	if n == 1 {
		return do(ctx, 0)
	}
	group, ctx := errgroup.WithContext(budget.InBulk(ctx))
	group.SetLimit(parallelReads)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

func tooBusy(cause error) error {
	return unavailable(fmt.Errorf("nothing was written, because other writers kept getting in first (%w)", cause))
}
