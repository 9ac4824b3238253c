package folder

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

// listing is all pages of a list, by key.
type listing struct {
	entries map[string]gate.Entry
	// newest is the latest version that is older than the first page, so that no change before it was missed.
	newest  document
	through uint64
	total   int
}

func (s *syncer) list(ctx context.Context, since uint64) (listing, error) {
	all := listing{entries: map[string]gate.Entry{}}
	request := api.ListRequest{Prefix: s.index.Prefix, Since: since, Deleted: true, Limit: limits.Page}
	for {
		page, err := api.List.Do(ctx, s.Call, request)
		if err != nil {
			return all, err
		}
		all.add(s.index.Prefix, page)
		if page.Next == "" {
			return all, nil
		}
		request.After = page.Next
	}
}

func (l *listing) add(prefix string, page gate.Listing) {
	l.through = cmp.Or(l.through, page.Through)
	if page.Total != nil {
		l.total = *page.Total
	}
	for _, e := range page.Documents {
		key := keyOf(strings.TrimPrefix(e.Path, prefix))
		if other, twice := l.entries[key]; !twice || other.Operation == gate.OpDelete {
			l.entries[key] = e
		}
		if e.Version > l.newest.Version && e.Version <= l.through {
			l.newest = documentOf(e)
		}
	}
}

// refresh brings the index's documents up to date. It asks only for what has changed, unless the answer does not
// fit what it remembers, as after a purge or a restore. It then lists everything, and trusts no base unchecked.
func (s *syncer) refresh(ctx context.Context) error {
	if newest := s.index.Newest; newest.Version > 1 {
		changes, err := s.list(ctx, newest.Version-1)
		if err != nil {
			return err
		}
		known, err := s.serverHas(ctx, changes.entries[keyOf(strings.TrimPrefix(newest.Path, s.index.Prefix))], newest.Version, newest.At)
		if err != nil {
			return err
		}
		if known && s.index.fits(changes) {
			return s.takeIn(ctx, changes, true)
		}
	}
	all, err := s.list(ctx, 0)
	if err != nil {
		return err
	}
	return s.takeInAll(ctx, all)
}

// fits reports whether a list of changes accounts for every difference between the index and the server.
func (x *index) fits(changes listing) bool {
	total := 0
	for key, e := range x.Entries {
		if _, listed := changes.entries[key]; listed || !e.Document.exists() {
			continue
		}
		if e.Document.Version >= x.Newest.Version {
			return false
		}
		total++
	}
	for _, e := range changes.entries {
		if e.Operation != gate.OpDelete {
			total++
		}
	}
	return total == changes.total
}

// takeIn notes the listed documents in the index, and marks each base that the server no longer has.
func (s *syncer) takeIn(ctx context.Context, found listing, sameHistory bool) error {
	for key, listed := range found.entries {
		doc := documentOf(listed)
		if doc.Deleted && doc.MovedTo == "" && s.index.Entries[key] == nil {
			continue
		}
		e := s.index.entry(key)
		if e.Document.is(doc.Version, doc.At) {
			continue
		}
		e.Document, s.unsaved = doc, true
		if e.Base.Version > 0 && (!sameHistory || listed.Previous != e.Base.Version) {
			known, err := s.serverHas(ctx, listed, e.Base.Version, e.Base.At)
			if err != nil {
				return err
			}
			e.Base.Lost = !known
		}
	}
	s.unsaved = s.unsaved || s.index.Newest != found.newest
	s.index.Newest, s.through = found.newest, found.through
	return nil
}

// takeInAll is takeIn for a listing of everything. It refuses a server that has none of several files' versions,
// since that is another server and not a purge.
func (s *syncer) takeInAll(ctx context.Context, all listing) error {
	if err := s.takeIn(ctx, all, false); err != nil {
		return err
	}
	known, lost := 0, 0
	for key, e := range s.index.Entries {
		wasLost := e.Base.Lost
		if _, listed := all.entries[key]; !listed && e.Document.Version > 0 {
			e.Document, e.Base.Lost, s.unsaved = document{}, e.Base.Version > 0, true
		}
		if e.Base.Lost && (!wasLost || e.Document.Version > 0) {
			lost++
		} else if e.Base.Version > 0 {
			known++
		}
	}
	if lost > 1 && known == 0 {
		return s.startAfresh("this server has none of the versions that its files came from, so it is another server or has been wiped; check TURNGATE_URL")
	}
	return nil
}

// serverHas reports whether a version is in the history of a document, given its latest entry.
func (s *syncer) serverHas(ctx context.Context, latest gate.Entry, version uint64, at int64) (bool, error) {
	if latest.Version <= version {
		return documentOf(latest).is(version, at), nil
	}
	trail, err := api.Log.Do(ctx, s.Call, api.LogRequest{Target: api.Target{Path: latest.Path}, Before: version + 1, Limit: 1})
	if isNotFound(err) {
		return false, nil
	}
	return len(trail.Entries) == 1 && documentOf(trail.Entries[0]).is(version, at), err
}

func isNotFound(err error) bool {
	return err != nil && api.ProblemOf(err).Status == http.StatusNotFound
}

// fetch reads the documents of some keys, and hands them over as many at a time as one request returns.
// It leaves out any that is more than one version past its listing, or gone, and then lists again.
func (s *syncer) fetch(ctx context.Context, keys []string, use func(contents map[string][]byte) error) error {
	outdated := false
	for _, batch := range batches(keys, func(key string) cost { return cost{paths: 1, bytes: s.index.Entries[key].Document.Size} }) {
		contents, err := s.getAll(ctx, batch)
		if err == nil {
			err = use(contents)
		}
		if err != nil {
			return err
		}
		outdated = outdated || len(contents) < len(batch)
	}
	if outdated {
		return s.refresh(ctx)
	}
	return nil
}

func (s *syncer) getAll(ctx context.Context, keys []string) (map[string][]byte, error) {
	var request api.GetAllRequest
	for _, key := range keys {
		request.Paths = append(request.Paths, s.index.Entries[key].Document.Path)
	}
	answer, err := api.GetAll.Do(ctx, s.Call, request)
	if err != nil {
		return nil, err
	}
	contents := map[string][]byte{}
	for i, found := range answer.Documents {
		e := s.index.Entries[keys[i]]
		if !found.At.IsZero() && (found.Version == e.Document.Version || found.Previous == e.Document.Version) {
			if contents[keys[i]], err = found.Bytes(); err != nil {
				return nil, err
			}
			e.Document, s.unsaved = documentOf(found.Entry), true
			e.Document.Sum = sumOf(contents[keys[i]])
		}
	}
	return contents, nil
}

// batchBytes is the most content in one request, unless that is one larger file. It bounds the memory of a sync.
const batchBytes = 8 << 20

// cost is how much of a request's limits something takes.
type cost struct {
	paths, bytes int
	// undone is how many bytes the revert of a write would store, since that must fit one commit too.
	undone int
}

// batches cuts a list into as few requests as the limits allow.
func batches[T any](items []T, costOf func(T) cost) (all [][]T) {
	var used cost
	for _, item := range items {
		next := costOf(item)
		used = cost{used.paths + next.paths, used.bytes + next.bytes, used.undone + next.undone}
		if all == nil || used.paths > limits.CommitPaths || used.bytes > batchBytes || used.undone > limits.Commit {
			all, used = append(all, nil), next
		}
		all[len(all)-1] = append(all[len(all)-1], item)
	}
	return all
}
