package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// Trail is a page of a document's versions and refusals, newest first.
type Trail struct {
	Entries []Entry `json:"entries"`
	// Next is the "before" argument for the next page, or 0 on the last.
	Next uint64 `json:"next,omitempty"`
}

// Log returns a document's audit trail. A before of 0 starts at the newest entry, and a limit of 0 is 100.
// Entries from before a move have the path that the document had then.
func (g *Gate) Log(ctx context.Context, path string, before uint64, limit int) (Trail, error) {
	limit = cmp.Or(limit, limits.DefaultPage)
	if err := validateLimit(limit); err != nil {
		return Trail{}, err
	}
	trail := Trail{Entries: []Entry{}}
	var last uint64
	_, err := g.walkTrail(ctx, path, before, limit+1, func(seq uint64, entry Entry) error {
		if len(trail.Entries) == limit {
			trail.Next = last
			return stream.ErrEnough
		}
		trail.Entries = append(trail.Entries, entry)
		last = seq
		return nil
	})
	return trail, err
}

// walkTrail visits a document's versions and refusals from before a sequence, newest first, until
// visit returns [stream.ErrEnough]. Wanted is a guess at how many that will be. It returns the latest version.
func (g *Gate) walkTrail(ctx context.Context, path string, before uint64, wanted int, visit func(seq uint64, entry Entry) error) (Entry, error) {
	doc, err := g.locate(ctx, path)
	if err != nil {
		return Entry{}, err
	}
	head, err := g.readHead(ctx, doc.at)
	if err != nil {
		return Entry{}, err
	}
	subjects := g.archive.trail(doc.at)
	for _, former := range head.Former {
		subjects = append(subjects, g.archive.trail(former.tokens())...)
	}
	slices.Sort(subjects)
	visited := false
	err = g.archive.scanBack(ctx, slices.Compact(subjects), before, wanted, func(path string, r record) error {
		wasOurs := func(former formerPath) bool { return former.Path == path && former.has(r.seq) }
		if !r.audited() || path != doc.path && !slices.ContainsFunc(head.Former, wasOurs) {
			return nil
		}
		visited = true
		return visit(r.seq, r.entry(path))
	})
	if err == nil && !visited && before == 0 {
		err = fmt.Errorf("%w: nothing was ever written to %s; check the path", ErrNotFound, path)
	}
	if head.Latest.Version == 0 {
		return Entry{}, err
	}
	return head.entry(doc.path), err
}

// CommitOf returns all the versions that were written together with one, in their order. A write that was made alone has only itself.
func (g *Gate) CommitOf(ctx context.Context, path string, version uint64) ([]Entry, error) {
	found, err := g.readVersion(ctx, path, version)
	if err != nil {
		return nil, err
	}
	return g.writtenWith(ctx, found)
}

// writtenWith returns the versions of a record's commit that are still stored.
func (g *Gate) writtenWith(ctx context.Context, found record) ([]Entry, error) {
	version := found.Latest.Version
	// A commit is one batch, so its versions stand next to each other in the stream.
	reach := uint64(stream.MostInBatch)
	if found.Latest.Commit == "" {
		reach = 0
	}
	var entries []Entry
	near := stream.Range{First: version - min(version, reach), Last: version + reach}
	err := g.archive.scanRange(ctx, []string{g.archive.namespace.Document(names.AllPaths)}, near, 2*stream.MostInBatch, func(path string, r record) error {
		if r.isVersion() && r.Latest.Commit == found.Latest.Commit {
			entries = append(entries, r.entry(path))
		}
		return nil
	})
	if err == nil && !slices.ContainsFunc(entries, func(e Entry) bool { return e.Version == version }) {
		err = unavailable(errors.New("a replica does not have that version yet"))
	}
	slices.Reverse(entries)
	return entries, err
}

func (r record) audited() bool { return r.isVersion() || r.Latest.Refused != "" }

func validateLimit(limit int) error {
	if limit < 1 || limit > limits.Page {
		return invalid(fmt.Errorf("the limit is %d; ask for 1 to %d", limit, limits.Page))
	}
	return nil
}
