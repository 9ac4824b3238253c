package folder

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// plan returns what the paths of the last scan and of the index need. It reads the documents that this depends on.
func (s *syncer) plan(ctx context.Context) ([]step, error) {
	s.sumFiles()
	steps, unread, err := s.survey(ctx)
	if err == nil && len(unread) > 0 {
		if err = s.fetch(ctx, unread, func(map[string][]byte) error { return nil }); err == nil {
			steps, unread, err = s.survey(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	s.undecided = len(unread) > 0
	holdClashes(steps, s.index.Entries)
	if err := s.pairRenames(ctx, steps); err != nil {
		return nil, err
	}
	return arrange(slices.DeleteFunc(steps, s.settleInIndex)), nil
}

// sumFiles gives each file its sum and an entry. It reads only those whose stamp has changed.
func (s *syncer) sumFiles() {
	hasExecutableBit := s.disk.hasExecutableBit()
	for key, f := range s.tree.files {
		e := s.index.entry(key)
		if f.withheld != "" && !e.Document.exists() {
			continue
		}
		if !hasExecutableBit {
			f.executable = e.Base.Executable
		}
		var err error
		if f.sum, err = s.sumFile(key, f, &e.Base); err != nil {
			s.tree.unusable[key] = failure(key, err)
		}
		s.tree.files[key] = f
	}
}

func (s *syncer) sumFile(key string, f file, b *base) (string, error) {
	if f.stamp == b.Stamp && b.Version > 0 {
		return b.Sum, nil
	}
	if _, err := names.PathOf(s.index.Prefix + key); err != nil {
		return "", err
	}
	if f.stamp.Size > limits.Document {
		return "", errTooLarge
	}
	sum := b.Sum
	if !s.isAsPlaced(key, f) {
		content, err := s.disk.read(f.name)
		if err != nil {
			return "", err
		}
		sum = sumOf(content)
	}
	// A file from the clock's current tick could change again and keep its stamp.
	if sum == b.Sum && f.stamp.Changed < s.scanned {
		b.Stamp, s.unsaved = f.stamp, true
	}
	return sum, nil
}

// survey decides each path but those whose documents must be read first.
func (s *syncer) survey(ctx context.Context) (steps []step, unread []string, _ error) {
	following, err := s.followMoves(ctx)
	if err != nil {
		return nil, nil, err
	}
	s.leftOut = nil
	for key, e := range s.index.Entries {
		s.expire(e)
		f := facts{file: s.tree.files[key], doc: e.Document, base: e.Base, restored: e.Restored, mine: s.isMine(key), refusal: s.refused[key]}
		switch next, follows := following[key]; {
		case follows:
			steps = append(steps, next)
		case len(s.tree.unusable) > 0 && s.tree.hides(key):
		case !f.file.exists() && f.doc.exists() && s.leavesOut(key, e):
		case f.needsSum():
			unread = append(unread, key)
		default:
			if wanted := f.decide(); wanted != nothing {
				steps = append(steps, step{key: key, action: wanted, facts: f})
			}
		}
	}
	return steps, unread, nil
}

// leavesOut reports whether a document must not become a file. It then drops the base,
// or the missing file would count as deleted once it was no longer ignored.
func (s *syncer) leavesOut(key string, e *entry) bool {
	switch subject := noticeSubject(key); {
	case subject != "":
		if !s.index.Notices[subject] && !s.tree.ignores(subject) {
			s.leftOut = append(s.leftOut, outdated(subject, e.Document))
		}
	case isOffLimits(key):
		s.leftOut = append(s.leftOut, Change{Skipped, key, "this document would land among the files of git or turngate, so it is not pulled"})
	case s.tree.ignores(key):
		s.leftOut = append(s.leftOut, Change{Ignored, key, "a pattern excludes this document, so it is not pulled"})
		if e.Base.Version > 0 {
			s.report(Change{Skipped, key, "a pattern now excludes it, so changes to it are no longer sent or pulled"})
		}
	default:
		return false
	}
	if e.Base.Version > 0 {
		*e, s.unsaved = entry{Document: e.Document}, true
	}
	return true
}

// settleInIndex takes a step that needs neither the folder nor the server, and reports whether it was one.
func (s *syncer) settleInIndex(next step) bool {
	e := s.index.Entries[next.key]
	switch next.action {
	case adopt:
		*e, s.unsaved = entry{Document: e.Document, Base: next.doc.asBase()}, true
	case accept:
		e.Restored, s.unsaved = false, true
	case forget:
		*e, s.unsaved = entry{Document: e.Document}, true
		if !e.Document.exists() { // It may have been listed again since the step was decided.
			delete(s.index.Entries, next.key)
		}
	}
	return next.action <= forget
}

// expire drops the earlier texts that no longer guard anything: old ones, and those of a conflict that is settled.
func (s *syncer) expire(e *entry) {
	if e.Copy != "" && !s.tree.copies[e.Copy] {
		e.Copy, e.Earlier, s.unsaved = "", nil, true
	}
	for e.Copy == "" && len(e.Earlier) > 0 && time.Since(e.Earlier[0].Replaced) > earlierKept {
		e.Earlier, s.unsaved = e.Earlier[1:], true
	}
}

func (s *syncer) isMine(key string) bool {
	return slices.ContainsFunc(s.Mine, func(path string) bool { return isWithin(key, path) })
}

// checkMine refuses a path that is neither in the folder nor in the index, since a misspelt one would have no effect.
func (s *syncer) checkMine() error {
	for _, path := range s.Mine {
		keys := slices.Concat(slices.Collect(maps.Keys(s.tree.files)), slices.Collect(maps.Keys(s.index.Entries)))
		if path != "." && !slices.ContainsFunc(keys, func(key string) bool { return isWithin(key, path) }) {
			return fmt.Errorf("--mine %s names no file that is synced in %s; give a path as the sync prints it", path, s.Dir)
		}
	}
	return nil
}

func isWithin(key, path string) bool {
	return path == "." || strings.HasPrefix(key+"/", keyOf(path)+"/")
}
