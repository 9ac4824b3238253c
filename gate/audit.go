package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Listing is a page of documents, in the order of their paths.
type Listing struct {
	Documents []Entry `json:"documents"`
	// Next is the "after" argument for the next page, or empty on the last.
	Next string `json:"next,omitempty"`
}

// List returns the current documents under prefix, starting past the path in after. A limit of 0 means 100.
func (g *Gate) List(ctx context.Context, prefix, after string, limit int) (Listing, error) {
	under, err := names.Under(prefix)
	limit = cmp.Or(limit, limits.DefaultPage)
	if err := cmp.Or(invalid(err), validateLimit(limit)); err != nil {
		return Listing{}, err
	}
	found := map[string]Entry{}
	config := jetstream.ConsumerConfig{FilterSubject: g.archive.namespace.Document(under), DeliverPolicy: jetstream.DeliverLastPerSubjectPolicy}
	err = g.archive.scan(ctx, config, func(path string, r record) {
		if delete(found, path); r.exists() && strings.HasPrefix(path, prefix) && path > after {
			found[path] = r.entry(path)
		}
	})
	listing := Listing{Documents: []Entry{}}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		if len(listing.Documents) == limit {
			listing.Next = listing.Documents[limit-1].Path
			break
		}
		listing.Documents = append(listing.Documents, found[path])
	}
	return listing, err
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
	var latest []record // One more than the page, to tell whether another follows.
	err = g.archive.scan(ctx, jetstream.ConsumerConfig{FilterSubjects: g.archive.trail(at)}, func(_ string, r record) {
		if r.audited() && (before == 0 || r.seq < before) {
			latest = append(latest[max(0, len(latest)-limit):], r)
		}
	})
	if err == nil && len(latest) == 0 && before == 0 {
		err = fmt.Errorf("%w: nothing was ever written to %s; check the path", ErrNotFound, path)
	}
	trail := Trail{Entries: []Entry{}}
	if len(latest) > limit {
		latest = latest[1:]
		trail.Next = latest[0].seq
	}
	for _, r := range slices.Backward(latest) {
		trail.Entries = append(trail.Entries, r.entry(path))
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
