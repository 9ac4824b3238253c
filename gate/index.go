package gate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

const (
	// indexKept is how long an index outlives the last listing.
	indexKept = time.Hour
	// removalSpreads is how long a replica may take to apply a purge.
	removalSpreads = 5 * time.Second
)

// index is the current documents in the order of their paths, which NATS cannot give. The first
// listing builds it, and each later one reads only what has been written since.
type index struct {
	lock    chan struct{} // guards all below
	entries map[string]Entry
	paths   []string  // sorted; it may still have deleted ones
	through uint64    // the last entry that it has
	removed uint64    // how many entries the stream had lost to purges and retention then
	created time.Time // of the stream, which a restore replaces
	doubted time.Time // when to build it again, since it may have been read from a replica that lagged; or zero
	expiry  *time.Timer
}

func newIndex() *index { return &index{lock: make(chan struct{}, 1)} }

func (x *index) list(ctx context.Context, from archive, prefix, after string, limit int) (Listing, error) {
	listing := Listing{Documents: []Entry{}}
	select {
	case x.lock <- struct{}{}:
		defer func() { <-x.lock }()
	case <-ctx.Done():
		return listing, unavailable(ctx.Err())
	}
	x.keep()
	if err := x.catchUp(ctx, from); err != nil {
		x.entries = nil
		return listing, err
	}
	start, _ := slices.BinarySearch(x.paths, max(prefix, after))
	for _, path := range x.paths[start:] {
		switch entry := x.entries[path]; {
		case !strings.HasPrefix(path, prefix):
			return listing, nil
		case path == after || entry.Version == 0:
		case len(listing.Documents) == limit:
			listing.Next = listing.Documents[limit-1].Path
			return listing, nil
		default:
			listing.Documents = append(listing.Documents, entry)
		}
	}
	return listing, nil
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
	isDoubted := !x.doubted.IsZero() && now.After(x.doubted)
	config := jetstream.ConsumerConfig{FilterSubject: from.namespace.Document(names.AllPaths)}
	switch {
	case x.entries == nil || isOutdated || isDoubted || state.LastSeq-x.through > state.NumSubjects:
		if isDoubted {
			x.doubted = time.Time{}
		}
		if removed != x.removed && info.Config.Replicas > 1 {
			x.doubted = now.Add(removalSpreads)
		}
		x.entries, x.paths, x.through, x.removed, x.created = map[string]Entry{}, nil, 0, removed, info.Created
		config.DeliverPolicy = jetstream.DeliverLastPerSubjectPolicy
	case state.LastSeq == x.through:
		return nil
	default:
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, x.through+1
	}
	var added []string
	err = from.scan(ctx, config, func(path string, r record) {
		x.through = max(x.through, r.seq)
		switch _, listed := x.entries[path]; {
		case r.exists() && !listed:
			added = append(added, path)
			fallthrough
		case r.exists():
			x.entries[path] = r.entry(path)
		case listed:
			x.entries[path] = Entry{}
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

// keep puts the end of the index off.
func (x *index) keep() {
	if x.expiry != nil {
		x.expiry.Stop()
	}
	x.expiry = time.AfterFunc(indexKept, func() {
		x.lock <- struct{}{}
		x.entries, x.paths = nil, nil
		<-x.lock
	})
}
