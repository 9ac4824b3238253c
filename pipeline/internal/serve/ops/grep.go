package ops

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/lean"
)

func grep(ctx context.Context, s Scope, r api.GrepRequest) (api.Found, error) {
	deadline := time.Now().Add(limits.SearchTime)
	search, patternErr := lean.NewSearch(r.Pattern, r.Limit, func() bool { return time.Until(deadline) < 0 })
	after, afterErr := lean.ParseCursor(r.After)
	match, globErr := lean.Glob(r.Prefix, r.Glob)
	if err := cmp.Or(patternErr, afterErr, globErr); err != nil {
		return api.Found{}, err
	}
	if after.Path != "" {
		if goesOn, err := scan(ctx, s.Gate, search, after); !goesOn {
			return search.Found(), err
		}
	}
	err := scanAll(ctx, s.Gate, search, gate.Query{Prefix: r.Prefix, After: after.Path, Match: match, Limit: limits.Page})
	return search.Found(), err
}

// scanAll searches the documents that a query finds, page by page, until the search stops.
func scanAll(ctx context.Context, g *gate.Gate, search *lean.Search, q gate.Query) error {
	for {
		listing, err := g.Find(ctx, q)
		if err != nil {
			return err
		}
		for _, entry := range listing.Documents {
			if goesOn, err := scan(ctx, g, search, lean.Cursor{Path: entry.Path}); !goesOn {
				return err
			}
		}
		if listing.Next == "" {
			return nil
		}
		q.After = listing.Next
	}
}

// scan searches one document, unless it has been deleted since it was listed.
func scan(ctx context.Context, g *gate.Gate, search *lean.Search, after lean.Cursor) (goesOn bool, _ error) {
	doc, err := g.Get(ctx, after.Path)
	if errors.Is(err, gate.ErrNotFound) {
		return true, nil
	}
	return err == nil && search.Scan(doc, after.Line), err
}
