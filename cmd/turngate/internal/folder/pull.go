package folder

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/turngate/turngate/cmd/turngate/internal/ignore"
)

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
	if err := s.removeAll(slices.DeleteFunc(only(steps, remove.is), s.waitsForWriter)); err != nil {
		return err
	}
	if moves := only(steps, follow.is); len(moves) > 0 {
		return s.followAll(moves)
	}
	if rules := slices.DeleteFunc(slices.Clone(steps), isOrdinary); len(rules) > 0 {
		steps = rules
	}
	var keys []string
	byKey := map[string]step{}
	for _, next := range only(steps, func(a action) bool { return a != remove }) {
		if next.file.exists() && s.writerOf(next.file.name) == someWriter { // This saves reading the document.
			s.conclude(next, errHeldOpen)
			continue
		}
		keys = append(keys, next.key)
		byKey[next.key] = next
	}
	return s.pullAll(ctx, keys, byKey)
}

// incoming is a document that waits in the spool.
type incoming struct {
	step
	arrival arrival
	stamp   stamp
}

// pullAll stages documents as they are read, and places them in a few rounds, since each round saves the whole index.
func (s *syncer) pullAll(ctx context.Context, keys []string, steps map[string]step) error {
	const rounds, mostStaged = 3, 256 << 20
	var staged []incoming
	size := 0
	err := s.fetch(ctx, keys, func(contents map[string][]byte) error {
		for key, content := range contents {
			next := steps[key]
			next.doc = s.index.Entries[key].Document
			in, err := s.stage(next, content)
			if err != nil {
				return err
			}
			staged = append(staged, in)
			size += len(content)
		}
		if len(staged) < len(keys)/rounds && size < mostStaged {
			return nil
		}
		round := staged
		staged, size = nil, 0
		return s.placeAll(round)
	})
	return errors.Join(err, s.placeAll(staged))
}

// placeAll notes staged files in the index, and then moves them into place.
func (s *syncer) placeAll(staged []incoming) error {
	staged = slices.DeleteFunc(staged, func(in incoming) bool { return s.waitsForWriter(in.step) })
	if len(staged) == 0 {
		return nil
	}
	var names []string
	for i, in := range staged {
		staged[i].arrival.Entry.Document = s.index.Entries[in.key].Document // It may have been listed again.
		s.index.Arrivals = append(s.index.Arrivals, staged[i].arrival)
		names = append(names, in.arrival.Staged)
	}
	if err := s.disk.flush(names); err != nil {
		return err
	}
	if err := s.save(); err != nil {
		return err
	}
	now, err := s.disk.now()
	if err != nil {
		return err
	}
	moved := s.moveInNew(staged)
	for _, in := range staged {
		var err error
		if !moved[in.key] {
			err = s.place(in.step, in.arrival.Staged)
		}
		if s.conclude(in.step, err); err != nil {
			continue
		}
		*s.index.Entries[in.key] = in.arrival.Entry
		if in.stamp.Modified < now {
			s.placed[in.key] = in.stamp
		}
	}
	s.index.Arrivals, s.unsaved = nil, true
	return nil
}

// moveInNew places the new files that have nothing in their way, a folder at a time, and returns their keys.
func (s *syncer) moveInNew(staged []incoming) map[string]bool {
	byFolder := map[string]map[string]string{}
	for _, in := range staged {
		if in.file.exists() {
			continue
		}
		folder := path.Dir(in.key)
		if byFolder[folder] == nil {
			byFolder[folder] = map[string]string{}
		}
		byFolder[folder][path.Base(in.key)] = in.arrival.Staged
	}
	moved := map[string]bool{}
	for key, files := range byFolder {
		if folder, err := s.makeFolder(key); err == nil { // Placing a file by itself reports the error.
			for _, name := range s.disk.moveIn(folder, files) {
				moved[path.Join(key, name)] = true
			}
		}
	}
	return moved
}

// isAsPlaced reports whether a file has not been written to since this sync pulled it, so that it need not be read.
// Placing it has changed only the time of its last change, and a write would have given it a later time of modification.
func (s *syncer) isAsPlaced(key string, f file) bool {
	placed, ok := s.placed[key]
	delete(s.placed, key)
	placed.Changed = f.stamp.Changed
	return ok && placed == f.stamp
}

// conclude reports a step. One that has failed is not tried again in this sync, unless the file had only changed.
func (s *syncer) conclude(next step, err error) {
	switch {
	case err == nil:
		s.report(s.receivedChange(next))
	case errors.Is(err, errHeldOpen):
		s.stuck[next.key] = Change{Busy, next.key, noteHeldOpen}
	case errors.Is(err, errInTheWay):
		s.stuck[next.key] = Change{Conflict, next.key, noteInTheWay}
	case !errors.Is(err, errChanged):
		s.stuck[next.key] = failure(next.key, err)
	}
}

// stage writes a document into the spool, and keeps the text that it will replace.
func (s *syncer) stage(next step, content []byte) (incoming, error) {
	was := s.index.Entries[next.key]
	a := arrival{Key: next.key, Entry: entry{Document: next.doc, Base: next.doc.asBase(), Earlier: was.Earlier, Copy: was.Copy}}
	a.Entry.Restored = next.action == restore || was.Restored && next.action == pull
	replaced := next.base.asEarlier()
	if next.action == setAside {
		replaced = earlier{Sum: next.file.sum}
		a.Entry.Earlier, a.Entry.Copy = nil, copyName(next.key, next.file.sum)
	}
	if old, err := s.readUnchanged(next.file); err == nil && next.file.sum != next.doc.Sum {
		replaced.Replaced = time.Now()
		a.Entry.Earlier = remember(a.Entry.Earlier, replaced)
		if err := s.disk.keepText(old); err != nil {
			return incoming{}, err
		}
	}
	mode := fs.FileMode(0o666)
	if next.file.exists() {
		mode = 0o600 // It gets the old file's mode when it is placed.
	}
	written, err := s.disk.stage(content, withExecutable(mode, next.executable()))
	a.Staged = written.name
	return incoming{next, a, written.stamp}, err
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
	if !f.exists() {
		return nil, errChanged
	}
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
	_ = s.disk.Chmod(staged, withExecutable(next.file.mode.Perm(), next.executable())) // Some file systems have no modes.
	mine, err := s.readUnchanged(next.file)
	if err == nil && next.action == setAside {
		if err = s.disk.writeWhole(copyName(next.file.name, next.file.sum), mine, next.file.mode.Perm()); err == nil {
			_, err = s.readUnchanged(next.file)
		}
	}
	if err != nil {
		return err
	}
	if s.writerOf(next.file.name) == someWriter { // It may have been opened while others were placed.
		return errHeldOpen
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

// followAll renames files after their documents. It notes that first, as a pull does.
func (s *syncer) followAll(steps []step) error {
	for _, next := range steps {
		was := s.index.Entries[next.from]
		s.index.Arrivals = append(s.index.Arrivals,
			arrival{Key: next.key, Staged: next.file.name, Entry: was.movedTo(next.doc)},
			arrival{Key: next.from, Staged: next.file.name, Entry: entry{Document: was.Document}})
	}
	if err := s.save(); err != nil {
		return err
	}
	for _, next := range steps {
		err := s.placeNew(next.key, next.file.name)
		if s.conclude(next, err); err == nil {
			s.report(Change{Removed, next.from, "moved to " + next.key + by(next.doc.Agent)})
			s.removeEmptied(path.Dir(next.file.name))
		}
	}
	s.noteArrivals()
	return nil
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
	s.removeEmptied(path.Dir(next.file.name))
	return nil
}

// removeEmptied removes a folder and those around it, as far as they are empty.
func (s *syncer) removeEmptied(folder string) {
	for ; folder != "." && s.disk.Remove(folder) == nil; folder = path.Dir(folder) {
		delete(s.tree.folders, keyOf(folder))
	}
}
