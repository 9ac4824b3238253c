package gate

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// sourceLists has an entry for each commit whose versions have sources. They all refer to that one
// entry, so the storage does not grow with writes times dependencies. No document's path has these tokens.
const sourceLists names.Path = "=sources"

// storedSource is an item of such an entry's body. It is a stored format, listed in docs/storage.md.
type storedSource struct {
	Path    string `json:"path"`
	Version uint64 `json:"version,omitempty"`
	// Ahead stands in for Version if the same commit wrote the source. It is how far after the list that version is.
	Ahead uint64 `json:"ahead,omitempty"`
}

// sourceRef says where a version's sources are. The zero value means that it has none. It is a stored format too.
type sourceRef struct {
	// List is the sequence of their entry.
	List uint64 `json:"list,omitempty"`
	// Back stands in for List until the version is stored. It is how far before the version the list is.
	Back uint64 `json:"back,omitempty"`
	// Self is the document's own place in the list, from 1, if it has one. No document is its own source.
	Self int `json:"self,omitempty"`
}

func (ref sourceRef) storedAt(seq uint64) sourceRef {
	if ref.Back > 0 {
		ref.List, ref.Back = seq-ref.Back, 0
	}
	return ref
}

// trace gives a batch's new versions their sources, and returns the list that must be stored right before them, if any.
func (b batch) trace(versions []ruling) []addition {
	sources, places := b.sources(versions)
	used := false
	for i := range versions {
		r := &versions[i]
		self := places[r.at]
		switch {
		case r.next.Latest.Operation == OpDelete:
			r.next.Sources = sourceRef{}
		case len(sources) == 0 || r.op == OpMove: // It keeps what it has inherited.
		case len(sources) == 1 && self == 1:
			r.next.Sources = sourceRef{}
		default:
			r.next.Sources = sourceRef{Back: uint64(i + 1), Self: self}
			used = true
		}
	}
	if !used {
		return nil
	}
	body, _ := jsontext.Marshal(sources) // No field can fail.
	return []addition{{at: sourceLists, next: record{body: string(body)}}}
}

// sources returns each of a batch's dependencies once, as the batch leaves it, and the place of each path among them, from 1.
func (b batch) sources(versions []ruling) (sources []storedSource, places map[names.Path]int) {
	reads := b.writes[len(versions):]
	if len(reads) == 0 {
		return nil, nil
	}
	places = map[names.Path]int{}
	for _, w := range reads {
		if places[w.at] == 0 {
			sources = append(sources, storedSource{Path: w.path, Version: w.Base})
			places[w.at] = len(sources)
		}
	}
	for i, r := range versions {
		if place := places[r.at]; place > 0 {
			sources[place-1] = storedSource{Path: r.path}
			if r.next.Latest.Operation != OpDelete {
				sources[place-1].Ahead = uint64(i + 1)
			}
		}
	}
	return sources, places
}

// inheritedSources returns the sources of a version whose commit names none. A write that
// leaves the rest of the content standing keeps them, so that mending a typo does not hide that a summary is stale.
// A put that may be merged is such a change, whether or not another write got in first.
func (w write) inheritedSources(head record) sourceRef {
	switch {
	case w.origin != nil:
		return w.origin.head.Sources
	case w.undoing.restores() || w.undoing != nil && head.Sources == w.undoing.version.Sources:
		return w.undoing.before.Sources
	case w.buildsOnNewest() || w.op == OpPut && w.Merge:
		return head.Sources
	}
	return sourceRef{}
}

// sources reads the list at a sequence. One that has been lost is empty.
func (a archive) sources(ctx context.Context, list uint64) ([]Dependency, error) {
	found, err := a.get(ctx, sourceLists, stream.Query{Seq: list})
	var stored []storedSource
	_ = json.Unmarshal([]byte(found.body), &stored) // So is one that is unreadable.
	sources := make([]Dependency, len(stored))
	for i, s := range stored {
		sources[i] = Dependency{Path: s.Path, Version: s.Version}
		if s.Ahead > 0 {
			sources[i].Version = list + s.Ahead
		}
	}
	return sources, err
}

// unusedSources returns the sequences of the lists that no stored version refers to, in order.
func (a archive) unusedSources(ctx context.Context) ([]uint64, error) {
	first, err := a.get(ctx, sourceLists, stream.Query{NextFor: a.namespace.Document(sourceLists)})
	if err != nil || first.seq == 0 {
		return nil, err
	}
	subject := a.namespace.Document(sourceLists)
	unused := map[uint64]bool{}
	var unfinished uint64 // the last list, while the scan is within its commit
	config := jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: first.seq, HeadersOnly: true}
	err = stream.Scan(ctx, a.js, a.namespace.DocumentStream(), config, func(stored stream.Stored) error {
		r, err := decode(stored.Seq, stored.Header, nil)
		if stored.Subject == subject {
			unused[r.seq] = true
			unfinished = r.seq
		} else if !r.unfinished {
			unfinished = 0
		}
		delete(unused, r.Sources.List)
		return err
	})
	if err == nil && unused[unfinished] { // Its versions have either gone, or not reached this scan.
		unused[unfinished], err = a.isAbandoned(ctx, unfinished)
	}
	maps.DeleteFunc(unused, func(_ uint64, isUnused bool) bool { return !isUnused })
	return slices.Sorted(maps.Keys(unused)), unavailable(err)
}

// isAbandoned reports whether the leader has stored all of a list's commit, and has no version that refers to it.
func (a archive) isAbandoned(ctx context.Context, list uint64) (bool, error) {
	moment, err := stream.Moment(ctx, a.js, a.namespace.DocumentStream())
	if err != nil || moment <= list {
		return false, err
	}
	for seq := list; ; {
		next, err := a.get(ctx, names.AllPaths, stream.Query{Seq: seq + 1, NextFor: a.namespace.Document(names.AllPaths)})
		if err != nil || next.Sources.List == list {
			return false, err
		}
		if next.seq == 0 {
			return true, nil
		}
		seq = next.seq
	}
}

// pruneSources removes the lists whose versions have all gone.
func (a archive) pruneSources(ctx context.Context) error {
	unused, err := a.unusedSources(ctx)
	if err != nil {
		return err
	}
	return unavailable(stream.Remove(ctx, a.js, a.namespace.DocumentStream(), unused))
}

// purgeSources is [archive.pruneSources], but also overwrites them, and those that were removed earlier.
func (a archive) purgeSources(ctx context.Context) error {
	unused, err := a.unusedSources(ctx)
	subject := a.namespace.Document(sourceLists)
	for _, list := range unused {
		if err == nil {
			err = unavailable(stream.Erase(ctx, a.js, a.selection(subject, list, list)))
		}
	}
	if err != nil {
		return err
	}
	return unavailable(stream.Overwrite(ctx, a.js, stream.Matching(a.namespace.DocumentStream(), subject)))
}
