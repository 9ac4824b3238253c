package folder

import (
	"maps"
	"slices"
	"strings"
)

// step is the action for one path.
type step struct {
	key    string
	action action
	facts
	// from is the key that a move leaves. The step's doc and base are then those of that key.
	from string
}

// arrange turns the steps of single paths into a plan for the whole folder.
// Deletes come first, so that a file and a folder of one name never exist together between two commits.
func arrange(steps []step, entries map[string]*entry) []step {
	slices.SortFunc(steps, func(a, b step) int { return strings.Compare(a.key, b.key) })
	holdClashes(steps, entries)
	steps = pairMoves(steps)
	return slices.Concat(only(steps, deleteDocument.is), only(steps, func(a action) bool { return a != deleteDocument }))
}

func (a action) is(other action) bool { return a == other }

func only(steps []step, wanted func(action) bool) (found []step) {
	for _, s := range steps {
		if wanted(s.action) {
			found = append(found, s)
		}
	}
	return found
}

// holdClashes holds back a new file if the server has a folder of its name, or a document where the file needs a folder.
// The gate would take both, but no folder could then have them.
func holdClashes(steps []step, entries map[string]*entry) {
	if !slices.ContainsFunc(steps, func(s step) bool { return s.action == create }) {
		return
	}
	leaving, documents, folders := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, s := range only(steps, deleteDocument.is) {
		leaving[s.key] = true
	}
	for key, e := range entries {
		if e.Document.exists() && !leaving[key] {
			documents[key] = true
			for folder := range foldersOf(key) {
				folders[folder] = true
			}
		}
	}
	for i, s := range steps {
		underDocument := slices.ContainsFunc(slices.Collect(foldersOf(s.key)), func(folder string) bool { return documents[folder] })
		if s.action == create && (folders[s.key] || underDocument) {
			steps[i].action = holdClash
		}
	}
}

// pairMoves makes one move of a deleted file and a new one with the same content, so that the history follows.
func pairMoves(steps []step) []step {
	deleted := map[string][]int{}
	for i, s := range steps {
		if s.action == deleteDocument && s.doc.Size > 0 {
			deleted[s.doc.Sum] = append(deleted[s.doc.Sum], i)
		}
	}
	for i := range steps {
		if to, alike := &steps[i], deleted[steps[i].file.sum]; to.action == create && len(alike) > 0 {
			from := &steps[alike[0]]
			to.action, to.from, to.doc, to.base = move, from.key, from.doc, from.base
			from.action = nothing
			deleted[to.file.sum] = alike[1:]
		}
	}
	return only(steps, func(a action) bool { return a != nothing })
}

// manyFiles is how many must vanish before a folder that has only new files counts as emptied.
const manyFiles = 10

// looksEmptied reports whether a plan deletes all that the folder had. Hidden files do not count, since `rm -r *` leaves them.
func looksEmptied(steps []step, files map[string]file) bool {
	isVisible := func(s step) bool { return s.key[0] != '.' }
	deletes := only(steps, deleteDocument.is)
	unmeant := count(deletes, func(s step) bool { return !s.mine })
	created := count(only(steps, create.is), isVisible)
	visible := count(slices.Collect(maps.Keys(files)), func(key string) bool { return key[0] != '.' })
	return unmeant > 1 && slices.ContainsFunc(deletes, isVisible) && (visible == 0 || visible == created && unmeant >= manyFiles)
}

func count[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}
