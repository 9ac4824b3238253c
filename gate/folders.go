package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/text/unicode/norm"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// checkFolders refuses those of a batch's versions that would make one path both a document and a folder, which
// no file system could hold. It returns the marks that the batch must store with them.
func (g *Gate) checkFolders(ctx context.Context, versions []ruling, heads lastRecords) ([]addition, error) {
	if !slices.ContainsFunc(versions, ruling.arrives) {
		return nil, nil
	}
	for {
		seen := g.recentMarks()
		s := surroundingsOf(versions, seen)
		if err := g.readSurroundings(ctx, s, seen); err != nil {
			return nil, err
		}
		for _, r := range s.arrivals {
			if cause := s.obstacle(r.path); cause != "" {
				r.refusal = r.write.refusal(r.head, Obstructed, cause)
			}
		}
		if len(refusalsOf(versions)) > 0 {
			return nil, nil
		}
		if err := g.liftMarks(ctx, s.arrivals); err != nil {
			return nil, err
		}
		marks := s.missingMarks(heads.paths)
		if len(heads.paths) > 1 && len(heads.paths)+len(marks) < mostPaths { // It is a batch anyway, and has room.
			return marks, nil
		}
		if err := g.storeMarks(ctx, marks); !errors.Is(err, stream.ErrRefused) {
			return nil, err
		}
	}
}

// arrives reports whether a ruling puts a document at a path that has none.
func (r ruling) arrives() bool {
	return r.refusal == nil && !r.head.exists() && r.next.Latest.Operation != OpDelete
}

// surroundings is what lies above and under the new documents of a batch. Its methods are pure.
type surroundings struct {
	arrivals []*ruling
	// arriving has their paths, composed, and leaving the paths that the batch deletes.
	arriving, leaving map[string]bool
	// folders has the last record of each of their folders, unless its mark has just been seen.
	folders map[location]*record
	// inside has a document under each of them, or "".
	inside map[location]*string
}

func surroundingsOf(versions []ruling, seen *seenMarks) surroundings {
	s := surroundings{arriving: map[string]bool{}, leaving: map[string]bool{}, folders: map[location]*record{}, inside: map[location]*string{}}
	for i, r := range versions {
		if r.op == OpDelete || r.next.Latest.Operation == OpDelete {
			s.leaving[r.path] = true
		}
		if !r.arrives() {
			continue
		}
		s.arrivals = append(s.arrivals, &versions[i])
		s.arriving[norm.NFC.String(r.path)] = true
		for _, folder := range foldersOf(r.path) {
			if s.folders[folder] == nil && !seen.has(folder.at) {
				s.folders[folder] = &record{}
			}
		}
		for _, form := range formsOf(r.path) {
			s.inside[form] = new("")
		}
	}
	return s
}

// readSurroundings fills in what is stored.
func (g *Gate) readSurroundings(ctx context.Context, s surroundings, seen *seenMarks) error {
	folders, groups := slices.Collect(maps.Keys(s.folders)), s.siblings()
	return inParallel(ctx, len(folders)+len(groups), func(ctx context.Context, i int) error {
		if i >= len(folders) {
			return g.readInside(ctx, s, groups[i-len(folders)])
		}
		head, err := g.archive.head(ctx, folders[i].at)
		*s.folders[folders[i]] = head
		if head.Folder {
			seen.add(folders[i].at)
		}
		return err
	})
}

// readInside looks under new documents of one folder. For several, one read usually shows that the folder has no folders.
func (g *Gate) readInside(ctx context.Context, s surroundings, siblings []location) error {
	const several = 4
	if end := strings.LastIndexByte(string(siblings[0].at), '.'); end > 0 && len(siblings) >= several {
		if hasFolders, err := g.archive.hasUnder(ctx, siblings[0].at[:end]+".*"); !hasFolders {
			return err
		}
	}
	return inParallel(ctx, len(siblings), func(ctx context.Context, i int) (err error) {
		*s.inside[siblings[i]], err = g.archive.firstUnder(ctx, siblings[i].at, s.leaving)
		return err
	})
}

// siblings returns the new documents by their folder.
func (s surroundings) siblings() [][]location {
	byFolder := map[string][]location{}
	for doc := range s.inside {
		folder := doc.path[:strings.LastIndexByte(doc.path, '/')+1]
		byFolder[folder] = append(byFolder[folder], doc)
	}
	return slices.Collect(maps.Values(byFolder))
}

// obstacle says what keeps a new document from its path, or returns "".
func (s surroundings) obstacle(path string) string {
	for _, folder := range foldersOf(path) {
		if s.arriving[norm.NFC.String(folder.path)] {
			return fmt.Sprintf("the same commit makes %s a document, so that cannot be a folder", folder.path)
		}
		if head := s.folders[folder]; head != nil && head.exists() && !s.leaving[folder.path] {
			return fmt.Sprintf("%s is a document%s, so it cannot be a folder", folder.path, by(head.Latest.Agent))
		}
	}
	for _, form := range formsOf(path) {
		if other := *s.inside[form]; other != "" {
			return fmt.Sprintf("it is the folder of %s, so it cannot be a document", other)
		}
	}
	return ""
}

// missingMarks returns one for each folder that has none. A path that the batch names has its own condition, and needs none.
func (s surroundings) missingMarks(named []names.Path) (marks []addition) {
	for folder, head := range s.folders {
		if _, isNamed := slices.BinarySearch(named, folder.at); !head.Folder && !isNamed {
			marks = append(marks, marking(folder.at, *head, true))
		}
	}
	return marks
}

// foldersOf returns the folders that a path lies in, the innermost first, in each Unicode form.
func foldersOf(path string) (folders []location) {
	for end := strings.LastIndexByte(path, '/'); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		folders = append(folders, formsOf(path[:end])...)
	}
	return folders
}

// formsOf returns a path in each Unicode form that is short enough to have a document.
func formsOf(path string) (forms []location) {
	for _, form := range slices.Compact([]string{path, otherForm(path)}) {
		if doc, err := locationOf(form); err == nil {
			forms = append(forms, doc)
		}
	}
	return forms
}

// under returns the subjects of all paths in a folder.
func (a archive) under(folder names.Path) string {
	return a.namespace.Document(folder + "." + names.AllPaths)
}

// hasUnder reports whether any path in a folder has an entry, which may be a delete.
func (a archive) hasUnder(ctx context.Context, folder names.Path) (bool, error) {
	last, err := a.get(ctx, names.AllPaths, stream.Query{LastFor: a.under(folder)})
	return last.seq > 0, err
}

// firstUnder returns the path of a document in a folder that is not among some, or "". It scans only a folder that has entries.
func (a archive) firstUnder(ctx context.Context, folder names.Path, except map[string]bool) (first string, _ error) {
	if inUse, err := a.hasUnder(ctx, folder); !inUse {
		return "", err
	}
	err := a.scan(ctx, jetstream.ConsumerConfig{FilterSubject: a.under(folder), DeliverPolicy: jetstream.DeliverLastPerSubjectPolicy}, func(path string, r record) {
		if first == "" && r.exists() && !except[path] {
			first = path
		}
	})
	return first, err
}
