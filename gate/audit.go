package gate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// Listing is a page of documents, in the order of their paths.
type Listing struct {
	Documents []Entry `json:"documents"`
	// Next is the "after" argument for the next page, or empty on the last.
	Next string `json:"next,omitempty"`
}

// List returns the current documents under prefix, starting past the path in after. A limit of 0 means 100.
func (g *Gate) List(ctx context.Context, prefix, after string, limit int) (Listing, error) {
	_, err := names.Under(prefix)
	limit = cmp.Or(limit, limits.DefaultPage)
	if err := cmp.Or(invalid(err), validateLimit(limit)); err != nil {
		return Listing{}, err
	}
	return g.index.list(ctx, g.archive, prefix, after, limit)
}

// Trail is a page of a document's versions and refusals, newest first.
type Trail struct {
	Entries []Entry `json:"entries"`
	// Next is the "before" argument for the next page, or 0 on the last.
	Next uint64 `json:"next,omitempty"`
}

// Log returns a document's audit trail. A before of 0 starts at the newest entry, and a limit of 0 is 100.
func (g *Gate) Log(ctx context.Context, path string, before uint64, limit int) (Trail, error) {
	at, err := locate(path)
	limit = cmp.Or(limit, limits.DefaultPage)
	if err := cmp.Or(err, validateLimit(limit)); err != nil {
		return Trail{}, err
	}
	trail, last := Trail{Entries: []Entry{}}, uint64(0)
	err = g.archive.scanBack(ctx, at, before, limit+1, func(r record) error {
		switch {
		case !r.audited():
		case len(trail.Entries) < limit:
			trail.Entries, last = append(trail.Entries, r.entry(path)), r.seq
		default:
			trail.Next = last
			return stream.ErrEnough
		}
		return nil
	})
	if err == nil && len(trail.Entries) == 0 && before == 0 {
		err = fmt.Errorf("%w: nothing was ever written to %s; check the path", ErrNotFound, path)
	}
	return trail, err
}

func (r record) audited() bool { return r.isVersion() || r.Latest.Refused != "" }

func validateLimit(limit int) error {
	if limit < 1 || limit > limits.Page {
		return invalid(fmt.Errorf("the limit is %d; ask for 1 to %d", limit, limits.Page))
	}
	return nil
}
