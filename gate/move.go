package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Move gives a document a path that no other has. Its log and its earlier versions follow it. It needs
// no base, since nothing is lost. The old path gets a delete, in the same commit, that says where it went.
func (g *Gate) Move(ctx context.Context, path, to string, o Options) (Result, error) {
	c := Commit{Tokens: o.Tokens, IdempotencyKey: o.IdempotencyKey}
	o.Tokens = nil
	o.IdempotencyKey = ""
	c.Writes = []Write{{Operation: OpMove, Path: path, To: to, Options: o}}
	return only(g.Commit(ctx, c))
}

// moving returns the two writes that move the document of a write: the delete, and then the arrival.
func (w write) moving(to location) []write {
	leaving := w
	leaving.op = OpDelete
	leaving.movedTo = to.path
	leaving.ungated = true // A move loses nothing, so it needs no base.
	arriving := write{location: to, op: OpMove, reverts: w.reverts, Options: Options{Agent: w.Agent, Executable: w.Executable}}
	return []write{leaving, arriving}
}

// formerPath is a path that a document has had, and the versions that it had there. It is a stored format.
type formerPath struct {
	Path    string `json:"path"`
	Born    uint64 `json:"born"`
	Through uint64 `json:"through"`
}

func (f formerPath) has(seq uint64) bool { return f.Born <= seq && seq <= f.Through }

func (f formerPath) tokens() names.Path {
	at, _ := names.PathOf(f.Path) // It was a document's.
	return at
}

// leaving returns the former paths of a document that is moving away from one.
func (r record) leaving(path string) []formerPath {
	former := append(slices.Clone(r.Former), formerPath{Path: path, Born: r.first(), Through: r.Latest.Version})
	return former[max(0, len(former)-limits.Moves):]
}

// first returns the document's first version at its present path.
func (r record) first() uint64 { return cmp.Or(r.First, r.Born) }

// descendsFrom reports whether a version is of this document, and not of an earlier one that had its path.
func (r record) descendsFrom(version uint64) bool {
	return version >= r.first() || slices.ContainsFunc(r.Former, func(f formerPath) bool { return f.has(version) })
}

// predecessor returns the version before r, which for a move was at another path.
func (r record) predecessor() uint64 {
	if r.Latest.MovedFrom != "" && len(r.Former) > 0 {
		return r.Former[len(r.Former)-1].Through
	}
	return r.Latest.Previous
}

// formerVersion returns a version that a document had at a former path, or the zero record.
func (g *Gate) formerVersion(ctx context.Context, at names.Path, version uint64) (record, error) {
	head, err := g.readHead(ctx, at)
	for _, former := range head.Former {
		if former.has(version) {
			return g.archive.wholeVersion(ctx, former.tokens(), version, record{})
		}
	}
	return record{}, err
}

// placed is a version with the path that it was written at.
type placed struct {
	record
	path string
}

// findVersion returns a version without reading its content. The path may be a later one of its document, and a version of 0 is the current one.
func (g *Gate) findVersion(ctx context.Context, path string, version uint64) (placed, error) {
	doc, err := g.locate(ctx, path)
	if err != nil {
		return placed{}, err
	}
	head, err := g.readHead(ctx, doc.at)
	switch {
	case err != nil:
		return placed{}, err
	case version == 0 && !head.exists():
		return placed{}, fmt.Errorf("%w: %s has no current version, because %s", ErrNotFound, path, absence(head))
	case version == 0 || version == head.Latest.Version:
		return placed{record: head, path: doc.path}, nil
	}
	for _, former := range head.Former {
		if former.has(version) {
			doc = location{path: former.Path, at: former.tokens()}
		}
	}
	found, err := g.archive.version(ctx, doc.at, version)
	if err == nil && found.seq == 0 {
		err = errNoVersion(path, version)
	}
	return placed{record: found, path: doc.path}, err
}
