package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// Purge removes all of a path's versions, reservations and refusals, and overwrites them. That includes what the document
// had at the paths that it was moved from and, on an embedded server, what [Gate.Prune] has removed.
// It needs no base, and ignores a reservation. A path that has nothing stored is no error.
//
// The document ends at one moment, early in the call. A write that lands before it is purged. One
// after it finds no document, and may create a new one, which is kept. After an error, earlier
// versions may still be stored, so call it again.
func (g *Gate) Purge(ctx context.Context, path string) error {
	doc, twin, err := g.findTwin(ctx, path)
	if err != nil {
		return err
	}
	head, err := g.readHead(ctx, doc.at)
	if err != nil {
		return err
	}
	if head.seq == 0 && twin.Version > 0 { // It may be a twin that the caller means to keep.
		return fmt.Errorf("%w: nothing is stored under %+q, but something is under %+q, which differs only in Unicode form; to purge that, name it exactly", ErrNotFound, path, twin.Path)
	}
	if err := g.purgeFormer(ctx, doc.at, head.Former, formerPath{Born: 1, Through: head.seq}, map[formerPath]bool{}); err != nil {
		return err
	}
	// An empty record says that there is no document. As the last entry, it fails the
	// condition of every write that was computed from what any gate has read or cached.
	end, err := g.swapOne(ctx, doc.at, func(record) (record, error) { return record{}, nil })
	if err != nil {
		return err
	}
	// The empty record goes after all that it hides, so no version is ever the last entry again.
	for _, subject := range g.archive.subjects(doc.at) {
		if err := stream.Erase(ctx, g.archive.js, g.archive.selection(subject, 1, end)); err != nil {
			return unavailable(fmt.Errorf("%s is gone, but not all that was stored of it has been erased (%w)", path, err))
		}
	}
	if err := g.purgeMarks(ctx, doc.path); err != nil {
		return err
	}
	return g.archive.purgeSources(ctx)
}

// purgeFormer erases what has been moved to a path within a range of its versions, beside the paths that are known
// already. It erases the earliest first, since only a later version says where a document has been.
func (g *Gate) purgeFormer(ctx context.Context, at names.Path, known []formerPath, within formerPath, seen map[formerPath]bool) error {
	known = slices.Clone(known)
	err := g.archive.scan(ctx, jetstream.ConsumerConfig{FilterSubject: g.archive.namespace.Document(at)}, func(_ string, r record) {
		if within.has(r.seq) && r.isVersion() && r.Latest.MovedFrom != "" {
			known = append(known, r.Former...)
		}
	})
	for _, former := range known {
		if err != nil || seen[former] {
			continue
		}
		seen[former] = true
		err = g.purgeFormer(ctx, former.tokens(), nil, former, seen)
		if err == nil {
			err = g.archive.erasePieces(ctx, former)
		}
		for _, subject := range g.archive.trail(former.tokens()) {
			if err == nil {
				err = unavailable(stream.Erase(ctx, g.archive.js, g.archive.selection(subject, former.Born, former.Through)))
			}
		}
	}
	return err
}

// erasePieces erases the pieces of the versions at a former path. Those of the first version stand before it,
// so this comes while that version still says where. If it has been pruned, its pieces have too, and are only overwritten.
func (a archive) erasePieces(ctx context.Context, former formerPath) error {
	first, err := a.version(ctx, former.tokens(), former.Born)
	if err != nil {
		return err
	}
	subject := a.namespace.Pieces(former.tokens())
	if err := stream.Erase(ctx, a.js, a.selection(subject, cmp.Or(first.firstSeq(), former.Born), former.Through)); err != nil || first.seq > 0 {
		return unavailable(err)
	}
	return unavailable(stream.Overwrite(ctx, a.js, a.selection(subject, 1, former.Born)))
}

// subjects returns all that a path has entries on.
func (a archive) subjects(at names.Path) []string {
	return append(a.trail(at), a.namespace.Pieces(at))
}

func (a archive) selection(subject string, from, through uint64) stream.Selection {
	return stream.Selection{Stream: a.namespace.DocumentStream(), Filter: subject, From: from, Through: through}
}
