package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/limits"
)

var errRefused = errors.New("a write was refused")

// apply stores all of a batch, or records why it was refused and returns [Refusals].
func (g *Gate) apply(ctx context.Context, b batch) ([]Result, error) {
	var rulings []ruling
	admitted := 0
	done, err := g.swapAnySize(ctx, b.paths(), b.id, func(ctx context.Context, heads lastRecords) (_ []addition, err error) {
		if b.turn != nil && !b.turn.mayFollow(heads.of(b.turn.at())) {
			return nil, errDecided
		}
		if heads.from != leader && slices.ContainsFunc(b.writes, func(w write) bool { return w.looksStale(heads.of(w.at)) }) {
			return nil, errRefused
		}
		if rulings, err = g.decideAll(ctx, b, heads, rulings); err != nil {
			return nil, err
		}
		marks, err := g.checkFolders(ctx, rulings[:b.versions()], heads)
		if err != nil {
			return nil, err
		}
		if len(refusalsOf(rulings)) > 0 {
			return nil, errRefused
		}
		b.stamp(rulings[:b.versions()])
		additions := slices.Concat(marks, b.additions(rulings, heads))
		return additions, g.makeRoom(ctx, additions, &admitted)
	})
	switch {
	case errors.Is(err, errRefused):
		return g.afterRefusal(ctx, b, refusalsOf(rulings))
	case err != nil:
		return nil, err
	case done.duplicate:
		return g.replay(ctx, b, done)
	}
	return g.report(rulings[:b.versions()], done), nil
}

// looksStale reports whether a write replaces a version that is not the head's, and may not be merged. That takes no read to tell.
func (w write) looksStale(head record) bool {
	return w.op == OpPut && !w.Merge && w.Base > 0 && w.Base != head.current()
}

// afterRefusal records a batch's refusals, unless what is in its way is that it has landed before.
func (g *Gate) afterRefusal(ctx context.Context, b batch, refused []ruling) ([]Result, error) {
	if results, err := g.replayIfLanded(ctx, b); results != nil || err != nil {
		return results, err
	}
	if b.turn != nil { // Another worker may have written it between the read of the decision and that of a document.
		head, err := g.readHead(ctx, b.turn.at())
		if err != nil {
			return nil, err
		}
		if b.turn.isDecided(head) {
			return nil, errDecided
		}
	}
	return nil, g.refuseAll(ctx, refused, b.tokens)
}

// decideAll decides each write of a batch. It reads no content again that the rulings of an earlier try still have.
func (g *Gate) decideAll(ctx context.Context, b batch, heads lastRecords, earlier []ruling) (_ []ruling, err error) {
	now := g.now()
	size := 0
	rulings := make([]ruling, 0, len(b.writes)) // A move points into it.
	for i, w := range b.writes {
		var known basis
		if earlier != nil {
			known = earlier[i].basis
		}
		on := basis{head: heads.of(w.at)}
		if w.needsContent(on.head) {
			if on, err = g.readBasis(ctx, w, on.head, known, now); err != nil {
				return nil, err
			}
		}
		r := w.decideAfter(rulings, on, heads.of(w.twinAt), now)
		size += len(r.next.content)
		if size > limits.Commit {
			return nil, errTooManyBytes
		}
		if len(b.writes) > 1 {
			r.dropContents()
		}
		rulings = append(rulings, r)
	}
	return rulings, nil
}

// basis is what a write is decided on: the last record, the write's base if that is an older version, and what a revert undoes.
type basis struct {
	head, base record
	undone     *undoing
}

// readBasis reads the contents that a write needs, unless an earlier try has. A write
// that a reservation keeps out needs none, so agents that keep trying cost little.
func (g *Gate) readBasis(ctx context.Context, w write, head record, earlier basis, now time.Time) (b basis, err error) {
	if earlier.head.hasContentOf(head) {
		head = head.withContentOf(earlier.head)
	}
	b = basis{head: head, base: earlier.base, undone: earlier.undone}
	if w.op != OpRead && !head.Queue.at(now).admits(w.Reservation) {
		return b, nil
	}
	if b.head, err = g.archive.withContent(ctx, w.at, head, g.heads.guess(w.at)); err != nil {
		return earlier, err
	}
	if b.base.seq == 0 && w.Base < b.head.Latest.Version {
		b.base, err = g.archive.wholeVersion(ctx, w.at, w.Base, g.heads.guess(w.at))
	}
	if err == nil && w.op == OpRevert && b.undone == nil {
		b.undone, err = g.readUndoing(ctx, w.revertedPath(), w.reverts)
	}
	return b, err
}

// admit asks for as many bytes as have not been admitted in an earlier try.
func (g *Gate) admit(size int, admitted *int) error {
	if size > *admitted {
		if err := g.config.Admit(size - *admitted); err != nil {
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		*admitted = size
	}
	return nil
}

// report returns the results of new versions, and tells the observer.
func (g *Gate) report(versions []ruling, done swapped) []Result {
	results := make([]Result, len(versions))
	for i, r := range versions {
		results[i].Document = r.next.storedAt(done.seqOf(i, len(versions))).document(r.path)
		g.config.Observe(results[i].Entry)
		if results[i].Merged && r.base.seq > 0 {
			results[i].Changes, _ = difference(r.base, r.head, diffShare(len(versions)))
		}
	}
	return resultsOf(results)
}
