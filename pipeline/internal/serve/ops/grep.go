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
		if goesOn, err := resume(ctx, s.Gate, search, after); !goesOn {
			return search.Found(), err
		}
	}
	rest := gate.Query{Prefix: r.Prefix, After: after.Path, Match: match, Limit: limits.Page}
	err := s.Gate.Contents(ctx, rest, func(path, content string) bool { return search.Scan(path, content, 0) })
	return search.Found(), err
}

// resume searches the rest of the document in which an earlier search stopped, unless it has been deleted since.
func resume(ctx context.Context, g *gate.Gate, search *lean.Search, after lean.Cursor) (goesOn bool, _ error) {
	doc, err := g.Get(ctx, after.Path)
	if errors.Is(err, gate.ErrNotFound) {
		return true, nil
	}
	return err == nil && search.Scan(doc.Path, string(doc.Content), after.Line), err
}
