package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
)

// Kind is what has happened to a path, or is about to.
type Kind string

// The kinds of change.
const (
	Sent    Kind = "sent"    // the document has the file's content
	Merged  Kind = "merged"  // both have the changes of both
	Moved   Kind = "moved"   // the document has followed its file
	Deleted Kind = "deleted" // the document is deleted
	Pulled  Kind = "pulled"  // the file has the document's content
	Removed Kind = "removed" // the file is removed

	ToSend   Kind = "send"
	ToMerge  Kind = "merge"
	ToMove   Kind = "move"
	ToDelete Kind = "delete"
	ToPull   Kind = "pull"
	ToRemove Kind = "remove"

	Ignored  Kind = "ignored"  // only a status lists these
	Skipped  Kind = "skipped"  // it is left out, and nothing need be done
	Outdated Kind = "outdated" // another has a newer file that cannot be synced
	Busy     Kind = "busy"     // it waits for a program to close the file
	Failed   Kind = "failed"   // it cannot be synced as it is
	Reserved Kind = "reserved" // it waits for another agent
	Conflict Kind = "conflict" // it waits for a decision
)

// Change is one line of a report. Its path is relative to the folder.
type Change struct {
	Kind Kind   `json:"kind"`
	Path string `json:"path"`
	Note string `json:"note,omitempty"`
}

// Report lists what a sync did and what it could not do, in the order of the paths.
type Report struct {
	Changes []Change `json:"changes"`
	// Commits are those that the sync has made, in order.
	Commits []Commit `json:"commits,omitempty"`
	// Objection, in a status, is why a sync would have to be confirmed.
	Objection string `json:"objection,omitempty"`

	// changesAfter asks for what has changed on the server since the sync.
	changesAfter api.ListRequest
}

// Commit names a commit by its id and by one of its versions. A commit of one write has no id.
type Commit struct {
	ID      string `json:"id,omitempty"`
	Path    string `json:"path"`
	Version uint64 `json:"version"`
}

func commitOf(e gate.Entry) Commit { return Commit{ID: e.Commit, Path: e.Path, Version: e.Version} }

// String names the commit, and says how to take it back.
func (c Commit) String() string {
	name := "commit " + c.ID
	if c.ID == "" {
		name = fmt.Sprint("version ", c.Version)
	}
	return fmt.Sprintf("%s; to undo it, run `turngate doc revert --commit --version %d -- %s`", name, c.Version, shellWord(c.Path))
}

var plainWord = regexp.MustCompile(`^[\pL\pN_./-]+$`)

// shellWord quotes a path for a command that the reader may paste. Other agents choose the paths.
func shellWord(path string) string {
	if plainWord.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// Count returns how many changes are of a kind.
func (r Report) Count(kind Kind) int {
	return count(r.Changes, func(c Change) bool { return c.Kind == kind })
}

const (
	noteVanished = "it vanished during the sync"
	noteHeldOpen = "a program has it open for writing, so the server's change waits. Sync again when the program has closed it"
	noteUndone   = "this undoes what an earlier sync had pulled. If you did not mean that, `turngate doc revert` brings it back"
	noteInTheWay = "the document cannot be pulled, because a file, a folder or a name that differs only in case is in its way. " +
		"Rename that, or move the document with `turngate doc mv`"
)

func failure(key string, err error) Change {
	if errors.Is(err, fs.ErrNotExist) {
		return Change{Skipped, key, noteVanished}
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return Change{Failed, key, fmt.Sprintf("%v. Mend that, or list it in .gitignore", err)}
}

func by(agent string) string {
	if agent == "" {
		return ""
	}
	return " by " + agent
}

func sentChange(out outgoing, result api.Version) Change {
	switch {
	case result.Operation == gate.OpDelete:
		return Change{Deleted, out.Key, ""}
	case out.From != "":
		return Change{Moved, out.Key, "from " + out.From}
	case !isAsSent(result):
		return Change{Merged, out.Key, out.Note}
	}
	return Change{Sent, out.Key, out.Note}
}

func (s *syncer) receivedChange(next step) Change {
	switch next.action {
	case remove:
		return Change{Removed, next.key, absence(next)}
	case restore:
		return restored(next)
	case follow:
		return Change{Merged, next.key, "your change to " + next.from + " has followed it here"}
	case setAside:
		return s.unsettled(next.key, copyName(next.key, next.file.sum), next.doc)
	}
	return Change{Pulled, next.key, strings.TrimSpace(by(next.doc.Agent))}
}

// absence says where a document has gone. Like all paths of a report, one under the prefix is relative to the folder.
func absence(next step) string {
	if next.doc.MovedTo == "" {
		return "deleted" + by(next.doc.Agent)
	}
	prefix := strings.TrimSuffix(keyOf(next.doc.Path), next.key)
	to, inFolder := strings.CutPrefix(keyOf(next.doc.MovedTo), prefix)
	if !inFolder {
		to = "the document " + to
	}
	return "moved to " + to + by(next.doc.Agent)
}

func restored(next step) Change {
	return Change{Conflict, next.key, fmt.Sprintf("it was deleted here, and changed or moved%s on the server, so it is back. "+
		"Delete it again if it should go. To keep it, change it or sync with --mine %s", by(next.doc.Agent), shellWord(next.key))}
}

func (s *syncer) unsettled(key, copyKey string, doc document) Change {
	cause := "your change could not be merged with the one%s on the server. "
	if s.takesBack[key] {
		cause = "your version lacks a change%s that an earlier sync had pulled, and the sync cannot know whether you meant that. "
	}
	return Change{Conflict, key, fmt.Sprintf(cause+"The file now has the server's version, and yours is in %s. "+
		"Put what you want to keep into the file, delete the copy, and sync again", by(doc.Agent), copyKey)}
}

func renamed(next step) Change {
	if next.doc.exists() {
		return Change{Conflict, next.key, fmt.Sprintf("it was %s, which you renamed, and which was moved to %s%s on the server. "+
			"To keep your name, sync with --mine %s. To agree with the server, rename it to %[2]s", next.base.Left, next.from, by(next.doc.Agent), shellWord(next.key))}
	}
	source := step{key: next.from, facts: next.facts}
	return Change{Conflict, next.key, fmt.Sprintf("it was %s, which you renamed, and which was %s on the server. "+
		"To send the file, sync with --mine %s. To agree with the server, delete it", next.from, absence(source), shellWord(next.key))}
}

// planned describes a step that has not been taken.
func planned(next step) Change {
	keep := fmt.Sprintf("To send the file, sync with --mine %s", shellWord(next.key))
	switch next.action {
	case holdDeleted:
		if next.doc.MovedTo != "" {
			return Change{Conflict, next.key, fmt.Sprintf("it was changed here and %s on the server. Make your change there, and delete this file", absence(next))}
		}
		return Change{Conflict, next.key, fmt.Sprintf("it was changed here and %s on the server. %s. To agree with the server, delete it", absence(next), keep)}
	case holdLost:
		return Change{Conflict, next.key, "the server no longer has the version that this came from, as after a purge or a restore. " + keep + ". To agree with the server, delete it"}
	case holdWithheld:
		return Change{Conflict, next.file.withheld, fmt.Sprintf("it was ignored and no longer is, so it has not been sent. "+
			"To keep it here, list it in .gitignore again. To share it with everyone, sync with --mine %s", shellWord(next.file.withheld))}
	case holdRestored:
		return restored(next)
	case holdRenamed:
		return renamed(next)
	case holdShadowed:
		return Change{Skipped, next.key, fmt.Sprintf("it is not pulled, because the server also has %s, and a name cannot be both a file and a folder. "+
			"Move one of the two with `turngate doc mv`", next.from)}
	case holdClash:
		return Change{Conflict, next.key, "a name in this path is a file on one side and a folder on the other. Rename yours, and sync again"}
	case holdRefused:
		if errors.Is(next.refusal, gate.ErrReserved) {
			return Change{Reserved, next.key, next.refusal.Cause + ". Sync again when that has ended"}
		}
		return Change{Failed, next.key, next.refusal.Cause}
	case restore, setAside:
		return Change{Conflict, next.key, "both sides have changed it, and a sync will keep both"}
	case follow:
		return Change{ToMerge, next.key, "your change to " + next.from + " will follow it here"}
	case move:
		return Change{ToMove, next.key, "from " + next.from}
	case update:
		if next.docIsAhead() {
			return Change{ToMerge, next.key, ""}
		}
	}
	return Change{Kind: map[action]Kind{pull: ToPull, remove: ToRemove, create: ToSend, update: ToSend, deleteDocument: ToDelete}[next.action], Path: next.key}
}

// report notes a change. What follows a merge or a move in the same sync is a part of it.
func (s *syncer) report(c Change) {
	before := s.changes[c.Path]
	switch {
	case !slices.Contains([]Kind{Sent, Pulled, Merged}, c.Kind):
	case before.Kind == Merged:
		c = before
	case before.Kind == Moved && c.Kind == Sent:
		c = Change{Moved, c.Path, before.Note + ", with your change"}
	case before.Kind == Moved:
		c = Change{Merged, c.Path, "it was moved " + before.Note + ", and has another's change"}
	}
	s.changes[c.Path] = c
}

// summary adds to what was done the steps that remain, and all that stands in the way of agreement.
func (s *syncer) summary(remaining []step) Report {
	all := maps.Clone(s.changes)
	if s.tree != nil {
		for _, c := range slices.Concat(s.leftOut, s.copyChanges(), slices.Collect(maps.Values(s.tree.unusable)), slices.Collect(maps.Values(s.stranded()))) {
			if _, changed := all[c.Path]; !changed || c.Kind != Outdated && c.Kind != Ignored {
				all[c.Path] = c
			}
		}
	}
	for _, next := range remaining {
		c := cmp.Or(s.stuck[next.key], planned(next))
		all[c.Path] = c
	}
	changes := slices.AppendSeq([]Change{}, maps.Values(all))
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return Report{Changes: changes, Commits: s.commits}
}

// copyChanges lists the copies in the folder. One is a conflict until it is deleted or its file is sent.
func (s *syncer) copyChanges() (changes []Change) {
	for copyKey := range s.tree.copies {
		key := copyEnding.ReplaceAllString(copyKey, "")
		if e := s.index.Entries[key]; e != nil && e.Copy == copyKey {
			changes = append(changes, s.unsettled(key, copyKey, e.Document))
		} else if key := s.index.Rescued[copyKey]; key != "" {
			changes = append(changes, Change{Conflict, key, fmt.Sprintf("a program had it open during a pull, and what that has written since is in %s. "+
				"Stop the program, put what you want to keep into the file, delete the copy, and sync again", copyKey)})
		} else {
			changes = append(changes, Change{Skipped, copyKey, "it is left from a conflict, and is never sent. Delete it when you are done with it"})
		}
	}
	return changes
}
