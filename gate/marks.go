package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// A write is conditional only on its own path, so reads alone would let two workers create lib and lib/reply.js at once.
// A mark settles that race. It is an entry on a folder's own path, which makes no version:
//
//  1. A finds nothing under lib, and B finds no document lib.
//  2. B marks lib, on condition that the path is unchanged, and then stores lib/reply.js.
//  3. A's append to lib fails its condition. Had A been first, B's mark would have failed.
//  4. A reads again, and finds lib/reply.js. If it finds nothing, it lifts the mark, waits for writes under way, and starts over.
//
// So a mark is a lease that writers under a folder share. Only a write that stalls for longer than the wait can slip through.

const (
	// markTrusted is how long a worker counts on a mark without reading it again.
	markTrusted = 100 * time.Millisecond
	// markOutlasted is how long after a mark is lifted the writes that counted on it have landed.
	markOutlasted = 500 * time.Millisecond
)

// seenMarks is the folders whose marks a worker has seen lately. All expire together.
type seenMarks struct {
	until   time.Time
	folders sync.Map // of names.Path
}

func (g *Gate) recentMarks() *seenMarks {
	seen := g.marks.Load()
	if now := time.Now(); seen == nil || now.After(seen.until) {
		seen = &seenMarks{until: now.Add(markTrusted)}
		g.marks.Store(seen)
	}
	return seen
}

func (m *seenMarks) add(folder names.Path) { m.folders.Store(folder, true) }

func (m *seenMarks) has(folder names.Path) bool {
	_, seen := m.folders.Load(folder)
	return seen
}

// marking returns the entry that sets or lifts a path's mark.
func marking(at names.Path, head record, marked bool) addition {
	next := record{state: head.state}
	next.Folder = marked
	return addition{at: at, after: head.seq, next: next}
}

// storeMarks stores each mark by itself, which costs NATS far less than a batch. It returns [stream.ErrRefused] if a folder's path has changed otherwise.
func (g *Gate) storeMarks(ctx context.Context, marks []addition) error {
	if err := g.admit(recordOverhead*len(marks), new(0)); err != nil {
		return err
	}
	return inParallel(ctx, len(marks), func(ctx context.Context, i int) error { return g.storeMark(ctx, marks[i]) })
}

// storeMark lets one of this process's writers go at a time, since many often begin a folder together, and one mark does for all.
func (g *Gate) storeMark(ctx context.Context, mark addition) error {
	turn := []names.Path{"=mark." + mark.at} // The path's own lock could be held by a commit that waits for this write.
	if err := g.heads.lock(ctx, turn); err != nil {
		return tooBusy(err)
	}
	defer g.heads.unlock(turn)
	seen := g.recentMarks()
	if seen.has(mark.at) {
		return nil
	}
	_, err := g.archive.append(ctx, []addition{mark}, "")
	if errors.Is(err, stream.ErrRefused) {
		if head, _ := g.archive.head(ctx, mark.at); head.Folder { // If it cannot be read, the refusal stands.
			err = nil
		}
	}
	if err == nil {
		seen.add(mark.at)
	}
	return err
}

// liftMarks frees the paths of new documents that have been folders. The writes then fail their conditions, and are decided again.
func (g *Gate) liftMarks(ctx context.Context, arrivals []*ruling) error {
	var lifts []addition
	for _, r := range arrivals {
		if r.head.Folder {
			lifts = append(lifts, marking(r.at, r.head, false))
		}
	}
	if len(lifts) == 0 {
		return nil
	}
	err := inParallel(ctx, len(lifts), func(ctx context.Context, i int) error {
		if _, err := g.archive.append(ctx, lifts[i:i+1], ""); !errors.Is(err, stream.ErrRefused) {
			return err
		}
		return nil
	})
	time.Sleep(markOutlasted) // Some may have been lifted even after an error.
	return err
}

// purgeMarks erases the marks of those folders of a purged path that have nothing left in them, since a folder's name may be personal too.
func (g *Gate) purgeMarks(ctx context.Context, path string) error {
	defer g.marks.Store(nil)
	a := g.archive
	for _, folder := range foldersOf(path) {
		head, err := a.head(ctx, folder.at)
		if err != nil {
			return err
		}
		if head.seq == 0 || head.Latest.Version > 0 || !head.Queue.free() {
			continue
		}
		inUse, err := a.hasUnder(ctx, folder.at)
		if err == nil && !inUse {
			err = unavailable(stream.Erase(ctx, a.js, a.selection(a.namespace.Document(folder.at), 1, head.seq)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
