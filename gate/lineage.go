package gate

import (
	"context"
	"math"
	"slices"
)

// lineage is the part of an index that knows what the latest versions were computed from.
//
// Its graph has a node for each list of sources, and not for each document. A source that is unchanged
// had its own list before the list that names it, or has the same one. So the edges that are followed
// lead back in time, even among documents that are computed from each other, and each list is judged once.
type lineage struct {
	refs   map[string]sourceRef   // by path, of the documents that have sources
	lists  map[uint64]*sourceList // those that refs has, by sequence
	unread []*sourceList
	// purged is a sequence at or after the last purge, which has no version of its own.
	purged uint64
}

// sourceList is the sources of one commit.
type sourceList struct {
	seq     uint64
	sources []Dependency
	users   int

	// These hold while the index has read through judgedAt, and no further.
	judgedAt uint64
	stale    []staleSource // in the order of sources
	whole    staleness
}

// staleSource is a source that has changed, or is stale itself.
type staleSource struct {
	place   int // in its list, from 1
	changed bool
	staleness
}

// staleness sums up the changes that have made something stale. The zero value is fresh.
type staleness struct {
	// newest is the version of the last of them.
	newest uint64
	// cause is the list of sources that all the changed documents now have, or otherCauses.
	cause uint64
}

const otherCauses = math.MaxUint64

func (s staleness) isStale() bool { return s.newest > 0 }

func (s staleness) and(other staleness) staleness {
	if s.isStale() && s.cause != other.cause {
		other.cause = otherCauses
	}
	other.newest = max(s.newest, other.newest)
	return other
}

func newLineage(purged uint64) lineage {
	return lineage{refs: map[string]sourceRef{}, lists: map[uint64]*sourceList{}, purged: purged}
}

// note takes in a document's last record.
func (l *lineage) note(path string, r record) {
	if r.Latest.Version == 0 {
		l.purged = max(l.purged, r.seq)
	}
	old := l.lists[l.refs[path].List]
	delete(l.refs, path)
	if seq := r.Sources.List; seq > 0 {
		if l.lists[seq] == nil {
			l.lists[seq] = &sourceList{seq: seq}
			l.unread = append(l.unread, l.lists[seq])
		}
		l.lists[seq].users++
		l.refs[path] = r.Sources
	}
	if old != nil {
		old.users--
		if old.users == 0 {
			delete(l.lists, old.seq)
		}
	}
}

// readLists reads the lists that have come into use.
func (l *lineage) readLists(ctx context.Context, from archive) error {
	unread := slices.DeleteFunc(l.unread, func(list *sourceList) bool { return list.users == 0 })
	l.unread = nil
	return inParallel(ctx, len(unread), func(ctx context.Context, i int) (err error) {
		unread[i].sources, err = from.sources(ctx, unread[i].seq)
		return err
	})
}

// listOf returns a version's list. It has to read that only if no current version has it.
func (l *lineage) listOf(ctx context.Context, from archive, ref sourceRef) (list *sourceList, err error) {
	if list = l.lists[ref.List]; list == nil {
		list = &sourceList{seq: ref.List}
		list.sources, err = from.sources(ctx, ref.List)
	}
	return list, err
}

// latestOf returns the latest version at a source's path, which may be a delete, or zero.
func (x *indexed) latestOf(source Dependency) Entry {
	if source.Version == 0 {
		return x.twinOf(source.Path)
	}
	return x.entries[source.Path]
}

// judge brings a list's stale sources up to date.
func (x *indexed) judge(list *sourceList) {
	if list.judgedAt == x.through {
		return
	}
	list.judgedAt = x.through
	list.stale = nil
	list.whole = staleness{}
	for i, source := range list.sources {
		found := x.judgeSource(source, list.seq)
		if found.isStale() {
			found.place = i + 1
			list.stale = append(list.stale, found)
			list.whole = list.whole.and(found.staleness)
		}
	}
}

// judgeSource judges one source of the list at a sequence.
func (x *indexed) judgeSource(source Dependency, seq uint64) staleSource {
	latest := x.latestOf(source)
	own := x.lineage.refs[latest.Path]
	switch {
	case source.Version == 0 && !latest.exists():
		return staleSource{}
	case latest.Version == 0:
		return staleSource{changed: true, staleness: staleness{newest: x.lineage.purged, cause: otherCauses}}
	case latest.Version != source.Version:
		return staleSource{changed: true, staleness: staleness{newest: latest.Version, cause: own.List}}
	case own.List == 0 || own.List >= seq:
		return staleSource{}
	}
	// A plan that is revised from its review makes that review stale. It must not be stale itself for that.
	if inherited := x.stalenessOf(latest.Path); inherited.cause != seq {
		return staleSource{staleness: inherited}
	}
	return staleSource{}
}

// stalenessOf judges the latest version of a document.
func (x *indexed) stalenessOf(path string) (sum staleness) {
	ref, derived := x.lineage.refs[path]
	if !derived {
		return staleness{}
	}
	list := x.lineage.lists[ref.List]
	x.judge(list)
	if !list.isStale(ref.Self) {
		return list.whole
	}
	for _, source := range list.stale {
		if source.place != ref.Self {
			sum = sum.and(source.staleness)
		}
	}
	return sum
}

// isStale reports whether the source at a place was found stale.
func (list *sourceList) isStale(place int) bool {
	_, found := slices.BinarySearchFunc(list.stale, place, func(s staleSource, place int) int { return s.place - place })
	return found
}

// mark names up to so many of a version's stale sources in its entry, and counts the rest.
func (x *indexed) mark(entry *Entry, list *sourceList, self, most int) {
	x.judge(list)
	for _, source := range list.stale {
		if len(entry.Stale) == most {
			break
		}
		if source.place != self {
			entry.Stale = append(entry.Stale, list.sources[source.place-1].Path)
		}
	}
	entry.MoreStale = len(list.stale) - len(entry.Stale)
	if list.isStale(self) {
		entry.MoreStale--
	}
}

// markLatest marks entries that are the latest versions of their documents.
func (x *indexed) markLatest(entries []Entry) {
	var stale []*Entry
	for i := range entries {
		if x.stalenessOf(entries[i].Path).isStale() {
			stale = append(stale, &entries[i])
		}
	}
	for _, entry := range stale {
		ref := x.lineage.refs[entry.Path]
		x.mark(entry, x.lineage.lists[ref.List], ref.Self, staleShare(len(stale)))
	}
}

// changesBehind returns the first few changes that have made a version stale, the nearest first. They have no diffs yet.
func (x *indexed) changesBehind(list *sourceList, self, most int) (changes []SourceChange) {
	type step struct {
		of   string
		list *sourceList
		self int
	}
	steps := []step{{list: list, self: self}}
	seen, told := map[uint64]bool{list.seq: true}, map[Dependency]bool{}
	for i := 0; i < len(steps) && len(changes) < most; i++ {
		at := steps[i]
		x.judge(at.list)
		for _, stale := range at.list.stale {
			source := at.list.sources[stale.place-1]
			own := x.lineage.refs[source.Path]
			switch {
			case stale.place == at.self || i > 0 && stale.cause == list.seq:
			case stale.changed && !told[source]:
				told[source] = true
				changes = append(changes, changeOf(source, at.of, x.latestOf(source)))
			case !stale.changed && !seen[own.List]:
				seen[own.List] = true
				steps = append(steps, step{of: source.Path, list: x.lineage.lists[own.List], self: own.Self})
			}
		}
	}
	return changes[:min(len(changes), most)]
}
