package folder

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

// pairRenames makes one step of each file that is gone and the new file that is most like it.
// The document then keeps its history, and a change that another has made to it follows.
func (s *syncer) pairRenames(ctx context.Context, steps []step) error {
	gone, added := map[string]*step{}, map[string]*step{}
	for i, next := range steps {
		switch {
		case next.action == create && next.base.Version == 0:
			added[next.key] = &steps[i]
		case !next.file.exists() && next.base.Version > 0 && !next.base.Lost:
			gone[next.key] = &steps[i]
		}
	}
	pairEqual(gone, added)
	if len(gone) == 0 || len(added) == 0 {
		return nil
	}
	bases, err := s.likenessOf(ctx, gone)
	if err != nil {
		return err
	}
	var matches []match
	for key, to := range added {
		if to.file.stamp.Size > mostCompared {
			continue
		}
		content, _ := s.disk.read(to.file.name) // Sending it will tell why it cannot be read.
		for from, percent := range bases.similarTo(content) {
			matches = append(matches, match{from, key, percent})
		}
	}
	slices.SortFunc(matches, match.compare)
	for _, m := range matches {
		pair(gone, added, m.from, m.to)
	}
	return nil
}

// match is a file that is gone and a new one, with how much they have in common.
type match struct {
	from, to string
	percent  int
}

// compare puts the better match first.
func (m match) compare(other match) int {
	return cmp.Or(other.rank()-m.rank(), strings.Compare(m.from, other.from), strings.Compare(m.to, other.to))
}

// rank prefers a file that has kept its name among equally similar ones.
func (m match) rank() int {
	if path.Base(m.from) == path.Base(m.to) {
		return 2*m.percent + 1
	}
	return 2 * m.percent
}

// pairEqual pairs the files that have the same content, and first those that have the same name too.
func pairEqual(gone, added map[string]*step) {
	for _, nameOf := range []func(string) string{path.Base, func(string) string { return "" }} {
		alike := map[[2]string][]string{}
		for _, key := range slices.Sorted(maps.Keys(gone)) {
			kind := [2]string{gone[key].base.Sum, nameOf(key)}
			alike[kind] = append(alike[kind], key)
		}
		for _, key := range slices.Sorted(maps.Keys(added)) {
			kind := [2]string{added[key].file.sum, nameOf(key)}
			if len(alike[kind]) > 0 && added[key].file.stamp.Size > 0 {
				pair(gone, added, alike[kind][0], key)
				alike[kind] = alike[kind][1:]
			}
		}
	}
}

// pair turns the step of a new file into that of a rename, unless either file is paired already.
func pair(gone, added map[string]*step, fromKey, toKey string) {
	from, to := gone[fromKey], added[toKey]
	if from == nil || to == nil {
		return
	}
	delete(gone, fromKey)
	delete(added, toKey)
	if to.mine && !from.doc.exists() {
		return
	}
	to.from, to.doc, to.base, to.refusal = fromKey, from.doc, from.base, from.refusal
	from.action = nothing
	switch {
	case !from.doc.exists() || from.base.Left != "" && !to.mine:
		to.action = holdRenamed
	case from.refusal != nil:
		to.action = holdRefused
	default:
		to.action = move
	}
}

// likenessOf reads what the files that are gone held when they were last synced.
func (s *syncer) likenessOf(ctx context.Context, gone map[string]*step) (likeness, error) {
	bases := newLikeness()
	var current []string
	for key, from := range gone {
		switch {
		case from.doc.Size > mostCompared:
		case !from.docIsAhead():
			current = append(current, key)
		default:
			content, err := s.textOf(ctx, from.doc.Path, from.base.asEarlier())
			if err != nil && !errors.Is(err, errUnmergeable) {
				return bases, err
			}
			if len(content) <= mostCompared {
				bases.add(key, content)
			}
		}
	}
	read := 0
	err := s.fetch(ctx, current, func(contents map[string][]byte) error {
		for key, content := range contents {
			if s.index.Entries[key].Document.Version == gone[key].base.Version {
				bases.add(key, content)
				read++
			}
		}
		return nil
	})
	s.undecided = s.undecided || read < len(current)
	return bases, err
}

// followMoves finds the documents that have moved on the server while their files were changed, renamed or deleted here.
// It returns a step for each file that must follow, under both of its keys. If the file is gone, only its base follows.
func (s *syncer) followMoves(ctx context.Context) (map[string]step, error) {
	following := map[string]step{}
	for key, e := range s.index.Entries {
		if e.Document.MovedTo == "" || e.Base.Version == 0 || e.Base.Lost {
			continue
		}
		f := s.tree.files[key]
		to := s.index.destinationOf(e.Document)
		isUntouched := f.sum == e.Base.Sum && f.executable == e.Base.Executable
		if isUntouched || s.isMine(key) && f.exists() || s.tree.hides(key) || s.tree.ignores(key) || !s.canFollow(f, to) || following[to].key != "" {
			continue
		}
		target := s.index.Entries[to]
		latest := gate.Entry{Path: target.Document.Path, Version: target.Document.Version}
		if descends, err := s.serverHas(ctx, latest, e.Base.Version, e.Base.At); err != nil {
			return nil, err
		} else if !descends {
			continue
		}
		if f.exists() {
			following[to] = step{key: to, action: follow, from: key, facts: facts{file: f, doc: target.Document, base: e.Base}}
			following[key] = step{key: key}
			continue
		}
		*target = e.movedTo(target.Document)
		if !s.tree.files[to].exists() {
			target.Base.Left = key
		}
		*e = entry{Document: e.Document}
		s.unsaved = true
	}
	return following, nil
}

// canFollow reports whether a file, or the base of one that is gone, may take a key.
func (s *syncer) canFollow(f file, to string) bool {
	if to == "" || s.index.Entries[to].Base.Version > 0 || isOffLimits(to) || s.tree.ignores(to) || s.tree.hides(to) {
		return false
	}
	there := s.tree.files[to]
	return there.withheld == "" && (!f.exists() || !there.exists())
}

// destinationOf returns the key at which a moved document now is, or "" if it has been deleted or has left the prefix.
func (x *index) destinationOf(doc document) string {
	for range limits.Moves {
		inside, isInside := strings.CutPrefix(doc.MovedTo, x.Prefix)
		e := x.Entries[keyOf(inside)]
		if !isInside || e == nil {
			return ""
		}
		if doc = e.Document; doc.exists() {
			return keyOf(inside)
		}
	}
	return ""
}

// movedTo returns the entry of a file whose document is now at another path.
func (e *entry) movedTo(doc document) entry {
	moved := entry{Document: doc, Base: e.Base, Earlier: e.Earlier}
	moved.Base.Moved = true
	moved.Base.Left = ""
	moved.Base.Stamp = stamp{}
	return moved
}
