package folder

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/cmd/turngate/internal/ignore"
)

// parallelWrites is how many files are staged at once, so that they share their waits for the disk.
const parallelWrites = 16

var (
	// errChanged means that a file is no longer as the plan found it.
	errChanged = errors.New("it changed during the sync")
	// errInTheWay means that a name is taken by something of another kind, or of another case.
	errInTheWay = errors.New("its name is taken")
)

// arrival is an entry that holds once the file named Staged is gone. That file
// is one in the spool that a pull moves into place, or one that is being removed.
type arrival struct {
	Key, Staged string
	Entry       entry
}

// noteArrivals gives the files that have been moved into place or removed their entries.
func (s *syncer) noteArrivals() {
	for _, a := range s.index.Arrivals {
		if _, err := s.disk.Lstat(a.Staged); errors.Is(err, fs.ErrNotExist) {
			s.index.Entries[a.Key] = &a.Entry
		}
		s.unsaved = true
	}
	s.index.Arrivals = nil
}

// changeFolder takes the steps that change files. A .gitignore is pulled before the rest, since it decides what else is.
func (s *syncer) changeFolder(ctx context.Context, steps []step) error {
	isOrdinary := func(next step) bool { return path.Base(next.key) != ignore.File || next.action == remove }
	if err := s.removeAll(only(steps, remove.is)); err != nil {
		return err
	}
	if rules := slices.DeleteFunc(slices.Clone(steps), isOrdinary); len(rules) > 0 {
		steps = rules
	}
	var keys []string
	byKey := map[string]step{}
	for _, next := range only(steps, func(a action) bool { return a != remove }) {
		keys = append(keys, next.key)
		byKey[next.key] = next
	}
	return s.fetch(ctx, keys, func(contents map[string][]byte) error {
		var batch []step
		for key := range contents {
			next := byKey[key]
			next.doc = s.index.Entries[key].Document
			batch = append(batch, next)
		}
		return s.pullAll(batch, contents)
	})
}

func (s *syncer) pullAll(steps []step, contents map[string][]byte) error {
	arrivals := make([]arrival, len(steps))
	var writes errgroup.Group
	writes.SetLimit(parallelWrites)
	for i, next := range steps {
		writes.Go(func() (err error) {
			arrivals[i], err = s.stage(next, contents[next.key])
			return err
		})
	}
	if err := writes.Wait(); err != nil {
		return err
	}
	s.index.Arrivals = arrivals
	if err := s.save(); err != nil {
		return err
	}
	for i, next := range steps {
		s.conclude(next, s.place(next, arrivals[i].Staged))
	}
	s.noteArrivals()
	return nil
}

// conclude reports a step. One that has failed is not tried again in this sync, unless the file had only changed.
func (s *syncer) conclude(next step, err error) {
	switch {
	case err == nil:
		s.report(receivedChange(next))
	case errors.Is(err, errInTheWay):
		s.stuck[next.key] = Change{Conflict, next.key, noteInTheWay}
	case !errors.Is(err, errChanged):
		s.stuck[next.key] = failure(next.key, err)
	}
}

// stage writes a document into the spool, and keeps the text that it will replace.
func (s *syncer) stage(next step, content []byte) (a arrival, err error) {
	was := s.index.Entries[next.key]
	a = arrival{Key: next.key, Entry: entry{Document: next.doc, Base: next.doc.asBase(), Earlier: was.Earlier, Copy: was.Copy}}
	replaced := next.base.asEarlier()
	if next.action == setAside {
		replaced = earlier{Sum: next.file.sum}
		a.Entry.Earlier, a.Entry.Copy = nil, copyName(next.key, next.file.sum)
	}
	if old, err := s.readUnchanged(next.file); err == nil && next.file.sum != next.doc.Sum {
		replaced.Replaced = time.Now()
		a.Entry.Earlier = remember(a.Entry.Earlier, replaced)
		if err := s.disk.keepText(old); err != nil {
			return a, err
		}
	}
	mode := withExecutable(0o666, next.executable())
	if a.Staged, err = s.disk.stage(content, mode); err == nil && next.file.exists() {
		_ = s.disk.Chmod(a.Staged, withExecutable(next.file.mode.Perm(), next.executable())) // Some file systems have no modes.
	}
	return a, err
}

// withExecutable lets those execute a file who may read it, or nobody.
func withExecutable(mode fs.FileMode, executable bool) fs.FileMode {
	switch {
	case executable == isExecutable(mode):
		return mode
	case executable:
		return mode | mode&0o444>>2
	}
	return mode &^ 0o111
}

func (s *syncer) readUnchanged(f file) ([]byte, error) {
	content, err := s.disk.read(f.name)
	if err != nil || sumOf(content) != f.sum {
		return nil, errChanged
	}
	return content, nil
}

// place moves a staged file to its name, if that still has what the plan found.
func (s *syncer) place(next step, staged string) error {
	if !next.file.exists() {
		return s.placeNew(next.key, staged)
	}
	mine, err := s.readUnchanged(next.file)
	if err == nil && next.action == setAside {
		if err = s.disk.writeWhole(copyName(next.file.name, next.file.sum), mine, next.file.mode.Perm()); err == nil {
			_, err = s.readUnchanged(next.file)
		}
	}
	if err != nil {
		return err
	}
	return s.disk.Rename(staged, next.file.name)
}

func (s *syncer) placeNew(key, staged string) error {
	folder, err := s.makeFolder(path.Dir(key))
	if err != nil {
		return err
	}
	name := path.Join(folder, path.Base(key))
	switch info, err := s.disk.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case info.Mode().IsRegular() && !s.appeared[key]: // The next scan tells a new file from one of another case.
		s.appeared[key] = true
		return errChanged
	case !info.IsDir() || !s.removeEmptyFolders(name):
		return errInTheWay
	}
	return s.disk.Rename(staged, name)
}

// makeFolder returns a folder's name on the disk. It uses none that the scan has not seen under that key,
// which would be a link or a folder whose name has another case.
func (s *syncer) makeFolder(key string) (string, error) {
	if found, ok := s.tree.folders[key]; ok {
		return found.name, nil
	}
	parent, err := s.makeFolder(path.Dir(key))
	if err != nil {
		return "", err
	}
	name := path.Join(parent, path.Base(key))
	if err := s.disk.Mkdir(name, 0o777); errors.Is(err, fs.ErrExist) {
		return "", errInTheWay
	} else if err != nil {
		return "", err
	}
	s.tree.folders[key] = subfolder{name: name}
	return name, nil
}

// removeEmptyFolders reports whether it could remove a folder that has nothing but empty folders in it.
func (s *syncer) removeEmptyFolders(name string) bool {
	inside, _ := fs.ReadDir(s.disk.FS(), name)
	for _, child := range inside {
		if !child.IsDir() || !s.removeEmptyFolders(name+"/"+child.Name()) {
			return false
		}
	}
	delete(s.tree.folders, keyOf(name))
	return s.disk.Remove(name) == nil
}

// removeAll notes the removals first. Otherwise a sync that is killed would leave them to be taken for the user's deletes.
func (s *syncer) removeAll(steps []step) error {
	if len(steps) == 0 {
		return nil
	}
	for _, next := range steps {
		s.index.Arrivals = append(s.index.Arrivals, arrival{Key: next.key, Staged: next.file.name, Entry: entry{Document: next.doc}})
	}
	if err := s.save(); err != nil {
		return err
	}
	for _, next := range steps {
		s.conclude(next, s.removeFile(next))
	}
	s.noteArrivals()
	return nil
}

// removeFile also removes the folders that this leaves empty.
func (s *syncer) removeFile(next step) error {
	if _, err := s.readUnchanged(next.file); err != nil {
		return err
	}
	if err := s.disk.Remove(next.file.name); err != nil {
		return err
	}
	for folder := path.Dir(next.file.name); folder != "." && s.disk.Remove(folder) == nil; folder = path.Dir(folder) {
		delete(s.tree.folders, keyOf(folder))
	}
	return nil
}
