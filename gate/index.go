package gate

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/text/unicode/norm"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

const (
	// indexKept is how long an index outlives its last use.
	indexKept = time.Hour
	// removalSpreads is how long a replica may take to apply a purge.
	removalSpreads = 5 * time.Second
	// mostScans is how often the index reads on, if a replica lacks what the leader has.
	mostScans = 30
)

// index is the latest version of each document in the order of their paths, which NATS cannot give.
// Its first use builds it, and each later one reads only what has been written since.
type index struct {
	lock chan struct{} // guards all below
	indexed
	checked time.Time // when it last began to catch up
	removed uint64    // how many entries the stream had lost to purges and retention then
	created time.Time // of the stream, which a restore replaces
	rebuild time.Time // when to build it again, since it may have been read from a replica that lagged; or zero
	expiry  *time.Timer
}

// indexed is what an index has read from the stream.
type indexed struct {
	holds
	entries map[string]Entry    // a purged one is zero
	paths   []string            // sorted
	forms   map[string][]string // the paths that are not composed, by their composed form
	lineage lineage
	through uint64 // the last entry that it has
	partial bool   // that entry is not the last of its commit
}

func newIndex() *index { return &index{lock: make(chan struct{}, 1)} }

// use calls read once the index has all that was written before a time.
func (x *index) use(ctx context.Context, from archive, asOf time.Time, read func()) error {
	select {
	case x.lock <- struct{}{}:
		defer func() { <-x.lock }()
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
	x.keep()
	if began := time.Now(); x.entries == nil || !x.checked.After(asOf) {
		// One caller that gives up must not cost the others the index.
		if err := x.catchUp(context.WithoutCancel(ctx), from); err != nil {
			x.entries = nil
			return err
		}
		x.checked = began
	}
	read()
	return nil
}

// find returns a page of the index.
func (x *index) find(q Query) Listing {
	listing := x.page(q)
	x.markLatest(listing.Documents)
	return listing
}

func (x *index) page(q Query) Listing {
	listing := Listing{Documents: []Entry{}, Through: x.through}
	start, _ := slices.BinarySearch(x.paths, max(q.Prefix, q.After))
	for _, path := range x.paths[start:] {
		if !strings.HasPrefix(path, q.Prefix) {
			break
		}
		switch entry := x.entries[path]; {
		case path == q.After || !q.wants(entry, x.lastEvent(q, path)):
		case len(listing.Documents) == q.Limit:
			listing.Next = listing.Documents[q.Limit-1].Path
			return listing
		default:
			listing.Documents = append(listing.Documents, entry)
		}
	}
	return listing
}

// count returns how many documents exist under a prefix.
func (x *index) count(prefix string) (n int) {
	start, _ := slices.BinarySearch(x.paths, prefix)
	for _, path := range x.paths[start:] {
		if !strings.HasPrefix(path, prefix) {
			break
		}
		if x.entries[path].exists() {
			n++
		}
	}
	return n
}

// twin returns the version of a document whose path differs from one at most in Unicode form. If none exists, it is the last delete, or zero.
func (x *index) twin(ctx context.Context, from archive, path string) (twin Entry, err error) {
	err = x.use(ctx, from, time.Now(), func() { twin = x.twinOf(path) })
	return twin, err
}

func (x *indexed) twinOf(path string) (twin Entry) {
	composed := norm.NFC.String(path)
	for _, form := range append([]string{composed}, x.forms[composed]...) {
		if entry := x.entries[form]; !twin.exists() && (entry.exists() || entry.Version > twin.Version) {
			twin = entry
		}
	}
	return twin
}

// catchUp starts afresh if entries have been removed, since a purge leaves nothing behind that would tell of it.
func (x *index) catchUp(ctx context.Context, from archive) error {
	info, err := stream.Info(ctx, from.js, from.namespace.DocumentStream())
	if err != nil {
		return unavailable(err)
	}
	state, now := info.State, time.Now()
	removed := state.LastSeq - state.Msgs
	isOutdated := removed != x.removed || !info.Created.Equal(x.created) || state.LastSeq < x.through
	isDue := !x.rebuild.IsZero() && now.After(x.rebuild)
	if x.entries == nil || isOutdated || isDue || state.LastSeq-x.through > state.NumSubjects {
		if isDue {
			x.rebuild = time.Time{}
		}
		if removed != x.removed && info.Config.Replicas > 1 {
			x.rebuild = now.Add(removalSpreads)
		}
		x.indexed = indexed{entries: map[string]Entry{}, forms: map[string][]string{}, holds: newHolds()}
		x.lineage = newLineage(state.LastSeq)
		x.removed = removed
		x.created = info.Created
		if err := x.scan(ctx, from, jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverLastPerSubjectPolicy}); err != nil {
			return err
		}
	}
	if err := x.readThrough(ctx, from, state.LastSeq); err != nil {
		return err
	}
	return x.lineage.readLists(ctx, from)
}

// readThrough reads on until the index has every version up to a sequence, and no half of a commit.
func (x *index) readThrough(ctx context.Context, from archive, last uint64) error {
	for scans := 0; x.through < last || x.partial; scans++ {
		next, err := stream.AskLeader(ctx, from.js, from.namespace.DocumentStream(), stream.Query{Seq: x.through + 1, NextFor: from.namespace.Document(names.AllPaths)})
		switch {
		case err != nil:
			return unavailable(err)
		case next.Seq == 0 || next.Seq > last && !x.partial:
			x.through, x.partial = max(x.through, last), false
			return nil
		case scans == mostScans:
			return unavailable(errors.New("a replica is too far behind"))
		case scans > 0:
			time.Sleep(raceBackoff.Delay(scans))
		}
		if err := x.scan(ctx, from, jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: x.through + 1}); err != nil {
			return err
		}
	}
	return nil
}

func (x *index) scan(ctx context.Context, from archive, config jetstream.ConsumerConfig) error {
	config.FilterSubject = from.namespace.Document(names.AllPaths)
	var added []string
	err := from.scan(ctx, config, func(path string, r record) {
		x.through, x.partial = r.seq, r.unfinished
		x.noteQueue(path, r)
		_, listed := x.entries[path]
		if r.Latest.Version == 0 && !listed {
			return
		}
		x.entries[path] = r.entry(path)
		x.lineage.note(path, r)
		if !listed {
			added = append(added, path)
		}
		if composed := norm.NFC.String(path); !listed && composed != path {
			x.forms[composed] = append(x.forms[composed], path)
		}
	})
	x.paths = merged(x.paths, added)
	return err
}

// merged adds paths to sorted ones. It moves each of those once at most.
func merged(sorted, added []string) []string {
	slices.Sort(added)
	rest := len(sorted)
	sorted = append(sorted, added...)
	for i, path := range slices.Backward(added) {
		at, _ := slices.BinarySearch(sorted[:rest], path)
		copy(sorted[at+i+1:], sorted[at:rest])
		sorted[at+i], rest = path, at
	}
	return sorted
}

// keep postpones the time at which an unused index is dropped.
func (x *index) keep() {
	if x.expiry != nil {
		x.expiry.Stop()
	}
	x.expiry = time.AfterFunc(indexKept, func() {
		x.lock <- struct{}{}
		x.indexed = indexed{}
		<-x.lock
	})
}
