package folder

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"time"
)

// writer says whether a program has a file open for writing. Once a pull has replaced the file, what that program
// writes goes to the old one, which has no name. So a pull waits for it, or keeps the old file where it cannot tell.
type writer int

const (
	unknownWriter writer = iota
	noWriter
	someWriter
)

var errHeldOpen = errors.New("a program has it open for writing")

// retired is a file that a pull has replaced or removed, and that a program may still write to.
type retired struct {
	Key string
	// Kept is its name in the spool.
	Kept           string
	Size, Modified int64
	At             time.Time
}

// waitsForWriter reports whether a file must not be replaced or removed yet. It retires one that may have a writer.
func (s *syncer) waitsForWriter(next step) bool {
	if !next.file.exists() {
		return false
	}
	found := s.writerOf(next.file.name)
	if found == someWriter {
		s.conclude(next, errHeldOpen)
	}
	if found == unknownWriter {
		s.retire(next)
	}
	return found == someWriter
}

func (s *syncer) retire(next step) {
	r := retired{Key: next.key, Kept: spoolDir + "/" + rand.Text(), Size: next.file.stamp.Size, Modified: next.file.stamp.Modified, At: time.Now()}
	if s.disk.Link(next.file.name, r.Kept) == nil { // Some file systems have no links.
		s.index.Retired = append(s.index.Retired, r)
		s.unsaved = true
	}
}

// rescueWrites makes a conflict of each retired file that has been written to. The copy is
// that file itself, so it also gets what the program writes later.
func (s *syncer) rescueWrites() error {
	var watched []retired
	for _, r := range s.index.Retired {
		kept, err := s.disk.Lstat(r.Kept)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case s.disk.isFile(r.Key, kept): // The pull did not happen.
		case kept.Size() != r.Size || kept.ModTime().UnixNano() != r.Modified:
			if err := s.rescue(r); err != nil {
				return err
			}
		case time.Since(r.At) < earlierKept:
			watched = append(watched, r)
		}
	}
	watched = thinned(watched)
	s.unsaved = s.unsaved || len(watched) < len(s.index.Retired)
	s.index.Retired = watched
	return nil
}

// thinned keeps the first and the last few of a file that is pulled often.
func thinned(all []retired) (kept []retired) {
	later := map[string]int{}
	for _, r := range all {
		later[r.Key]++
	}
	seen := map[string]bool{}
	for _, r := range all {
		later[r.Key]--
		if !seen[r.Key] || later[r.Key] < mostEarlier {
			kept = append(kept, r)
		}
		seen[r.Key] = true
	}
	return kept
}

func (s *syncer) rescue(r retired) error {
	folder, err := s.makeFolder(path.Dir(r.Key))
	if err != nil {
		folder = "."
	}
	name := copyName(path.Join(folder, path.Base(r.Key)), sumOf([]byte(r.Kept)))
	s.tree.copies[keyOf(name)] = true
	s.index.Rescued[keyOf(name)] = r.Key
	if err := s.save(); err != nil {
		return err
	}
	return s.disk.Rename(r.Kept, name)
}
