package gate

import (
	"cmp"
	"context"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// changePoll is how often a gate looks for changes, on behalf of all who wait for one.
const changePoll = 100 * time.Millisecond

// Query chooses documents. Its zero value is the first 100.
type Query struct {
	// Prefix begins each path, and After is the Next of the page before.
	Prefix, After string
	Limit         int
	// Since is the Through of an earlier listing, or any version. Only what has changed after it is listed, deletes too,
	// and the tasks that have come free again.
	Since uint64
	// Deleted also lists the documents whose last version is a delete.
	Deleted bool
	// Stale lists only the documents that are stale. With a Since, they must have been written, or a source must have changed, after it.
	Stale bool
	// Match, if set, must accept each path.
	Match func(path string) bool
}

// wants reports whether to list an entry, by what [indexed.lastEvent] says of it.
func (q Query) wants(entry Entry, lastEvent uint64) bool {
	return lastEvent > q.Since && (entry.exists() || q.Deleted || q.Since > 0) && (q.Match == nil || q.Match(entry.Path))
}

// lastEvent returns the sequence of the last thing about a document that a query asks for, or 0. That is its
// version, or when it came free again as a task, or the last change that has made it stale.
func (x *indexed) lastEvent(q Query, path string) uint64 {
	version := x.entries[path].Version
	if !q.Stale {
		return max(version, x.returned[path].seq)
	}
	if found := x.stalenessOf(path); found.isStale() {
		return max(version, found.newest)
	}
	return 0
}

// Listing is a page of documents as of one moment, in the order of their paths.
type Listing struct {
	Documents []Entry `json:"documents"`
	// Next is the "after" argument for the next page, or empty on the last.
	Next string `json:"next,omitempty"`
	// Through is that moment. Every later change has a higher version.
	Through uint64 `json:"through,omitempty"`
	// Total is how many documents the prefix has, if the query has a Since. A purge shows only in this.
	Total *int `json:"total,omitempty"`
}

// List returns the current documents under prefix, starting past the path in after. A limit of 0 means 100.
func (g *Gate) List(ctx context.Context, prefix, after string, limit int) (Listing, error) {
	return g.Find(ctx, Query{Prefix: prefix, After: after, Limit: limit})
}

// Find is [Gate.List] with more ways to choose.
func (g *Gate) Find(ctx context.Context, q Query) (listing Listing, err error) {
	_, err = names.Under(q.Prefix)
	q.Limit = cmp.Or(q.Limit, limits.DefaultPage)
	if err := cmp.Or(invalid(err), validateLimit(q.Limit)); err != nil {
		return Listing{}, err
	}
	err = g.index.use(ctx, g.archive, time.Now(), func() {
		listing = g.index.find(q)
		g.index.showHolds(listing.Documents, g.now())
		if q.Since > 0 {
			listing.Total = new(g.index.count(q.Prefix))
		}
	})
	return listing, err
}

// Wait is [Gate.Find], but returns only once it has a change to list. A Since of 0 means from
// now on, but what is stale already is listed at once. If ctx ends first, the listing is empty, and its Through is where to wait from next.
func (g *Gate) Wait(ctx context.Context, q Query) (Listing, error) {
	lasting := context.WithoutCancel(ctx) // Even a caller who will not wait gets one look.
	if q.Since == 0 && !q.Stale {
		now, err := g.Find(lasting, Query{Limit: 1})
		if err != nil {
			return Listing{}, err
		}
		q.Since, q.Deleted = now.Through, true
	}
	if err := g.returnLapsed(lasting, q.Prefix, time.Now()); err != nil {
		return Listing{}, err
	}
	for {
		listing, err := g.Find(lasting, q)
		if err != nil || len(listing.Documents) > 0 || listing.Through < q.Since { // After a restore, nothing would ever be newer.
			return listing, err
		}
		for latest := listing.Through; latest == listing.Through; {
			if !backoff.Wait(ctx, changePoll) {
				return listing, nil
			}
			if err := g.returnLapsed(lasting, q.Prefix, time.Now().Add(-changePoll)); err != nil {
				return listing, err
			}
			if err := g.index.use(lasting, g.archive, time.Now().Add(-changePoll), func() { latest = g.index.through }); err != nil {
				return listing, err
			}
		}
	}
}
