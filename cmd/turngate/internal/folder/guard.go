package folder

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A plan must be confirmed if it deletes or rewrites many documents, or some that are over half of all.
const (
	manyDeletes, someDeletes   = 10, 3
	manyRewrites, someRewrites = 100, 20
	// manyUndone is how many files must go back to what they held before a pull.
	manyUndone = 2
)

// impact counts what a plan does to the documents, apart from the paths of --mine.
type impact struct {
	created, rewritten, moved, deleted int
	// undone is how many of the rewritten ones take a pull back.
	undone int
	// deletedLately were deleted by the same watch a moment ago.
	deletedLately int
	// documents is how many files were in sync.
	documents int
	// emptied says that only hidden files are left, as after `rm -r *`.
	emptied bool
	// gitSwitch is what git has done to a working tree in which the plan has writes.
	gitSwitch string
}

// alarm returns why a plan looks like an accident, or "".
func (i impact) alarm() string {
	isMass := func(n, many, some int) bool { return n >= many || n >= some && 2*n > i.documents }
	switch {
	case i.gitSwitch != "":
		return fmt.Sprintf("git has switched its files since the last sync (%s)", i.gitSwitch)
	case i.emptied && i.deleted > 1:
		return "all of its files are gone"
	case i.deleted > 0 && isMass(i.deleted+i.deletedLately, manyDeletes, someDeletes):
		return "many of its files are gone"
	case i.undone >= manyUndone:
		return "several files have gone back to what they held before others changed them"
	case isMass(i.rewritten+i.deleted, manyRewrites, someRewrites):
		return "many of its files have changed at once"
	}
	return ""
}

func (s *syncer) impactOf(steps []step) impact {
	i := impact{deletedLately: s.deletedLately}
	switches := s.gitSwitches()
	deletesVisible := false
	for _, next := range only(steps, action.writes) {
		if next.mine {
			continue
		}
		switch next.action {
		case create:
			i.created++
		case move:
			i.moved++
		case deleteDocument:
			i.deleted++
			deletesVisible = deletesVisible || isVisible(next.key)
		}
		if next.action == update || next.action == move && next.file.sum != next.base.Sum {
			i.rewritten++
		}
		if next.action == update && s.index.Entries[next.key].heldBefore(next.file.sum) {
			i.undone++
		}
		for top, message := range switches {
			if isWithin(next.key, top) {
				i.gitSwitch = message
			}
		}
	}
	for _, e := range s.index.Entries {
		if e.Base.Version > 0 {
			i.documents++
		}
	}
	i.emptied = deletesVisible && !slices.ContainsFunc(slices.Collect(maps.Keys(s.tree.files)), isVisible)
	return i
}

func isVisible(key string) bool { return !strings.HasPrefix(key, ".") }

// gitSwitches returns what has switched each working tree since the last sync, by the key of its top.
func (s *syncer) gitSwitches() map[string]string {
	switches := map[string]string{}
	for top, r := range s.tree.repositories {
		if mark, known := s.index.Reflogs[top]; known {
			if message := r.switchSince(mark); message != "" {
				switches[top] = message
			}
		}
	}
	return switches
}

// objection returns why a plan may not be carried out until it is confirmed, or "".
func (s *syncer) objection(steps []step) string {
	if s.Confirmed {
		return ""
	}
	i := s.impactOf(steps)
	alarm := i.alarm()
	if alarm == "" {
		return ""
	}
	return fmt.Sprintf("%s. For everyone who shares the documents, a sync would delete %d, change %d, move %d and create %d. "+
		"`turngate doc status` lists them. If you mean that, sync with --confirm. If not, put the files back as they were, "+
		"or remove %s and sync with the prefix %q, which pulls what is missing", alarm, i.deleted, i.rewritten, i.moved, i.created, s.statePath(), s.index.Prefix)
}

// acceptReflogs notes that what git has done so far needs no confirming. It leaves out what the scan may have missed.
func (s *syncer) acceptReflogs() {
	for top, r := range s.tree.repositories {
		mark, known := s.index.Reflogs[top]
		if !known || mark != r.mark() && (s.Confirmed || !s.undecided && r.logged < s.scanned) {
			s.index.Reflogs[top] = r.mark()
			s.unsaved = true
		}
	}
}
