package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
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

	// changesAfter asks for what has changed on the server since the sync.
	changesAfter api.ListRequest
}

// Count returns how many changes are of a kind.
func (r Report) Count(kind Kind) int {
	return count(r.Changes, func(c Change) bool { return c.Kind == kind })
}

const (
	noteKept = "your version lacked changes that an earlier sync had pulled, so they were put back. " +
		"Read the file again. To remove them on purpose, do so now and change nothing else"
	noteUndone   = "this undoes what an earlier sync had pulled. If you did not mean that, `turngate doc revert` brings it back"
	noteInTheWay = "the document cannot be pulled, because a file, a folder or a name that differs only in case is in its way. " +
		"Rename that, or move the document with `turngate doc mv`"
)

func failure(key string, err error) Change {
	if errors.Is(err, fs.ErrNotExist) {
		return Change{Skipped, key, "it vanished during the sync"}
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
	case result.Body != nil:
		return Change{Merged, out.Key, out.Note}
	}
	return Change{Sent, out.Key, out.Note}
}

func receivedChange(next step) Change {
	switch next.action {
	case remove:
		return Change{Removed, next.key, absence(next)}
	case restore:
		return Change{Conflict, next.key, "it was deleted here and changed" + by(next.doc.Agent) + " on the server, so it is back. Delete it again if it should go"}
	case setAside:
		return unsettled(next.key, copyName(next.key, next.file.sum), next.doc)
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

func unsettled(key, copyKey string, doc document) Change {
	return Change{Conflict, key, fmt.Sprintf("your change could not be merged with the one%s on the server. The file now has that version, and yours is in %s. "+
		"Put what you want to keep into the file, delete the copy, and sync again", by(doc.Agent), copyKey)}
}

// planned describes a step that has not been taken.
func planned(next step) Change {
	keep := fmt.Sprintf("To send the file, sync with --mine %q", next.key)
	switch next.action {
	case holdDeleted:
		if next.doc.MovedTo != "" {
			return Change{Conflict, next.key, fmt.Sprintf("it was changed here and %s on the server. Make your change there, and delete this file", absence(next))}
		}
		return Change{Conflict, next.key, fmt.Sprintf("it was changed here and %s on the server. %s. To agree with the server, delete it", absence(next), keep)}
	case holdLost:
		return Change{Conflict, next.key, "the server no longer has the version that this came from, as after a purge or a restore. " + keep + ". To agree with the server, delete it"}
	case holdRules:
		return Change{Conflict, next.key, fmt.Sprintf("it was %s on the server, but here it keeps %s from being sent. "+
			"Move or delete what it excludes. To have that sent, delete this file", absence(next), next.excludes)}
	case holdClash:
		return Change{Conflict, next.key, "a name in this path is a file on one side and a folder on the other. Rename yours, and sync again"}
	case holdRefused:
		if errors.Is(next.refusal, gate.ErrReserved) {
			return Change{Reserved, next.key, next.refusal.Cause + ". Sync again when that has ended"}
		}
		return Change{Failed, next.key, next.refusal.Cause}
	case restore, setAside:
		return Change{Conflict, next.key, "both sides have changed it, and a sync will keep both"}
	case move:
		return Change{ToMove, next.key, "from " + next.from}
	case update:
		if next.docIsAhead() {
			return Change{ToMerge, next.key, ""}
		}
	}
	return Change{Kind: map[action]Kind{pull: ToPull, remove: ToRemove, create: ToSend, update: ToSend, deleteDocument: ToDelete}[next.action], Path: next.key}
}

// report notes a change. The pull that follows a merge is part of that merge.
func (s *syncer) report(c Change) {
	if c.Kind != Pulled || s.changes[c.Path].Kind != Merged {
		s.changes[c.Path] = c
	}
}

// summary adds to what was done the steps that remain, and all that stands in the way of agreement.
func (s *syncer) summary(remaining []step) Report {
	all := maps.Clone(s.changes)
	if s.tree != nil {
		for _, c := range slices.Concat(s.leftOut, s.copyChanges(), slices.Collect(maps.Values(s.tree.unusable))) {
			all[c.Path] = c
		}
	}
	for _, next := range remaining {
		all[next.key] = cmp.Or(s.stuck[next.key], planned(next))
	}
	changes := slices.AppendSeq([]Change{}, maps.Values(all))
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return Report{Changes: changes}
}

// copyChanges lists the copies in the folder. One is a conflict until it is deleted or its file is sent.
func (s *syncer) copyChanges() (changes []Change) {
	for copyKey := range s.tree.copies {
		key := copyEnding.ReplaceAllString(copyKey, "")
		if e := s.index.Entries[key]; e != nil && e.Copy == copyKey {
			changes = append(changes, unsettled(key, copyKey, e.Document))
		} else {
			changes = append(changes, Change{Skipped, copyKey, "it is left from a conflict, and is never sent. Delete it when you are done with it"})
		}
	}
	return changes
}
