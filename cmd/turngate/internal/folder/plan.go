package folder

import (
	"cmp"
	"slices"
	"strings"
)

// step is the action for one path.
type step struct {
	key    string
	action action
	facts
	// from is the key that a move leaves. The step's doc and base are then those of that key.
	// For a document that is shadowed, it is the key of one in its way.
	from string
}

// arrange puts deletes first, so that a file and a folder of one name never exist together between two commits.
func arrange(steps []step) []step {
	slices.SortFunc(steps, func(a, b step) int { return strings.Compare(a.key, b.key) })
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

// holdClashes holds back what would give a name to both a file and a folder. A new file waits for the user. Of documents
// that are stored so already, a folder takes the side that it has, or else those within the folder.
func holdClashes(steps []step, entries map[string]*entry) {
	isNew := func(s step) bool { return s.action == create || s.action == pull && !s.file.exists() }
	if !slices.ContainsFunc(steps, isNew) {
		return
	}
	leaving := map[string]bool{}
	for _, s := range only(steps, deleteDocument.is) {
		leaving[s.key] = true
	}
	documents, within := map[string]*entry{}, map[string]string{}
	for key, e := range entries {
		if e.Document.exists() && !leaving[key] && !isOffLimits(key) {
			documents[key] = e
			for folder := range foldersOf(key) {
				within[folder] = min(cmp.Or(within[folder], key), key)
			}
		}
	}
	for i, s := range steps {
		if !isNew(s) {
			continue
		}
		rival := within[s.key]
		for folder := range foldersOf(s.key) {
			if e := documents[folder]; e != nil && (s.action == create || e.Base.Version > 0) {
				rival = folder
			}
		}
		switch {
		case rival == "":
		case s.action == create:
			steps[i].action = holdClash
		default:
			steps[i].action, steps[i].from = holdShadowed, rival
		}
	}
}

func count[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}
