package gate

import (
	"context"
	"time"
)

// Contents gives visit the path and the content of each document that a query finds, page by page, until visit
// returns false. A content is the listed version or a later one. One that is in memory already costs no request.
func (g *Gate) Contents(ctx context.Context, q Query, visit func(path, content string) bool) error {
	for {
		wasSure := g.index.isSure(ctx, g.archive)
		listing, err := g.Find(ctx, q)
		if err != nil {
			return err
		}
		isSure := wasSure && g.index.isSure(ctx, g.archive)
		for _, entry := range listing.Documents {
			found, err := g.readListed(ctx, entry, isSure)
			if err != nil {
				return err
			}
			if found.exists() && !visit(entry.Path, found.content) {
				return nil
			}
		}
		if listing.Next == "" {
			return nil
		}
		q.After = listing.Next
	}
}

// readListed returns a listed document's record with its content. It trusts the cache only if the listing is sure to be current.
func (g *Gate) readListed(ctx context.Context, listed Entry, isSure bool) (record, error) {
	if known := g.cached(listed); isSure && known.exists() {
		return known, ctx.Err()
	}
	doc, err := locationOf(listed.Path)
	if err != nil {
		return record{}, err
	}
	return g.readWhole(ctx, doc.at)
}

// isSure reports false while the index may list a purged document, because it was read from a replica that lagged.
func (x *index) isSure(ctx context.Context, from archive) (sure bool) {
	_ = x.use(ctx, from, time.Time{}, func() { sure = x.rebuild.IsZero() }) // One that cannot be read is not sure.
	return sure
}
