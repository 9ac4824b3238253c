package gate

import (
	"errors"
	"fmt"
	"time"

	"github.com/turngate/turngate/gate/internal/change"
	"github.com/turngate/turngate/internal/limits"
)

// write is one request to change a document. Its methods here are pure.
type write struct {
	Options
	location
	op      Operation
	body    string
	edits   []change.Edit
	patch   change.Patch
	lines   bool // of an append
	ungated bool

	reverts  uint64      // of a revert: the version
	undoing  *undoing    // the same, once it has been read
	followed whereabouts // of a revert: how its document has moved since
	movedTo  string      // of the delete that begins a move
	origin   *ruling     // of a move: that delete
}

// decide returns the record that follows head, or a refusal. If the
// write names an older version that is still stored, base is that version.
func (w write) decide(head, base record, now time.Time) (record, *Refusal) {
	if len(w.body) > limits.Document {
		return record{}, w.refusal(head, Oversized, fmt.Sprintf("the write has %d bytes, and a document may have %d", len(w.body), limits.Document))
	}
	queue, refusal := head.Queue.at(now).pass(w.path, w.Reservation, now)
	if refusal != nil {
		return record{}, refusal
	}
	if queue.Holder.Task && w.op != OpPut { // Nobody else has written since the take, and only a put drops what its author has not read.
		w.ungated = true
	}
	if reason, cause := w.precondition(head, base); reason != "" {
		return record{}, w.refusal(head, reason, cause)
	}
	if w.Base == 0 || w.Base == head.current() {
		base = head
	}
	content, err := w.apply(base, head)
	if err != nil {
		return record{}, w.refusal(head, reasonFor(err), err.Error())
	}
	if len(content) > limits.Document {
		return record{}, w.refusal(head, Oversized, fmt.Sprintf("the result would have %d bytes, and a document may have %d", len(content), limits.Document))
	}
	next := record{state: w.stateAfter(head, now), content: content}
	next.Queue = queue
	if next.Latest.Operation == OpDelete {
		next.Queue = queue.finished(now)
	}
	next.Latest.Size = len(content)
	return next.layeredOn(head), nil
}

// stateAfter returns what the write makes of a document's state, but for its queue and its size.
func (w write) stateAfter(head record, now time.Time) state {
	next := state{Latest: w.entry(head, now), Sources: w.inheritedSources(head)}
	entry := &next.Latest
	entry.Merged = w.Base != head.current() && (w.Base > 0 || w.buildsOnNewest())
	if head.exists() {
		next.Born, next.First, next.Former = head.Born, head.First, head.Former
		entry.Executable = head.Latest.Executable
	}
	switch {
	case w.movedTo != "":
		next.Former = nil
		entry.MovedTo = w.movedTo
	case w.origin != nil:
		from := w.origin
		next.Former = from.head.leaving(from.path)
		entry.MovedFrom = from.path
		entry.Executable = from.head.Latest.Executable
		entry.Merged = from.Base != from.head.current()
	case w.undoing != nil:
		entry.Reverts = w.undoing.version.seq
		entry.Executable = w.undoing.executable(entry.Executable)
		if w.undoing.restores() {
			next.First, next.Former = w.undoing.before.first(), w.undoing.before.Former
		} else if w.undoing.removes() {
			entry.Operation = OpDelete
		}
	}
	if w.Executable != nil {
		entry.Executable = *w.Executable
	}
	return next
}

func (w write) entry(head record, now time.Time) Entry {
	return Entry{Operation: w.op, Agent: w.Agent, At: now, Tokens: w.Tokens, Base: w.Base, Previous: head.current()}
}

func (w write) isPatch() bool { return w.op == OpMergePatch || w.op == OpJSONPatch }

func (w write) buildsOnNewest() bool {
	return w.op == OpAppend || w.op == OpEdit || w.op == OpRevert || w.isPatch()
}

// needsContent reports whether deciding the write, or explaining its refusal, takes more than the last record.
func (w write) needsContent(head record) bool {
	return w.Base != head.current() || w.op != OpRead && (w.op != OpDelete || w.movedTo != "")
}

// precondition returns why the document's state rules the write out, if it does.
func (w write) precondition(head, base record) (Reason, string) {
	creates := w.op == OpCreate || w.op == OpMove || w.undoing.restores()
	switch {
	case creates && head.exists():
		return Exists, fmt.Sprintf("it exists already, as version %d%s", head.current(), by(head.Latest.Agent))
	case creates:
		return "", ""
	case w.reverts > 0 && head.exists() && !head.descendsFrom(max(w.reverts, w.followed.arrived)):
		return Stale, fmt.Sprintf("it was deleted after version %d, and version %d%s is a new document", w.reverts, head.current(), by(head.Latest.Agent))
	case head.exists() && head.first() < w.followed.first:
		return Stale, fmt.Sprintf("it was deleted after version %d, and version %d%s is an older document that has been brought back", w.reverts, head.current(), by(head.Latest.Agent))
	case w.Base > 0:
		return w.staleness(head, base)
	case !w.ungated && w.op != OpAppend && w.op != OpEdit && w.op != OpRevert:
		return NoBase, "the write does not name the version that its author saw"
	case !head.exists() && w.op != OpPut:
		return Missing, absence(head)
	}
	return "", ""
}

func absence(head record) string {
	switch latest := head.Latest; {
	case latest.MovedTo != "":
		return "it was moved to " + latest.MovedTo + by(latest.Agent)
	case latest.Operation == OpDelete:
		return "it was deleted" + by(latest.Agent)
	}
	return "there is no such document"
}

// outdated refuses a dependency that is not the current version.
func (w write) outdated(head, base record) *Refusal {
	reason, cause := w.staleness(head, base)
	if w.Base == 0 && head.exists() {
		reason, cause = Exists, fmt.Sprintf("you saw no such document, and it now exists as version %d%s", head.current(), by(head.Latest.Agent))
	}
	if reason == "" {
		return nil
	}
	return w.refusal(head, reason, cause)
}

func (w write) staleness(head, base record) (Reason, string) {
	mergeable := w.isPatch() || w.Merge && w.op != OpDelete
	switch {
	case w.Base == head.current():
		return "", ""
	case !head.exists():
		return Deleted, absence(head)
	case w.Base < head.first() && head.descendsFrom(w.Base):
		return Stale, fmt.Sprintf("it was moved here after version %d, and the current one is %d", w.Base, head.current())
	case !base.exists():
		return Stale, fmt.Sprintf("it has no version %d, and the current one is %d", w.Base, head.current())
	case w.Base < head.Born:
		return Stale, fmt.Sprintf("it was deleted after version %d, and version %d%s is a new document", w.Base, head.current(), by(head.Latest.Agent))
	case !mergeable:
		return Stale, fmt.Sprintf("you saw version %d, and version %d%s has replaced it", w.Base, head.current(), by(head.Latest.Agent))
	}
	return "", ""
}

func (w write) apply(base, head record) (content string, err error) {
	broken := change.ErrInapplicable
	switch {
	case w.isPatch():
		return w.patch.Apply(base.content, head.content)
	case w.op == OpDelete:
		return "", nil
	case w.origin != nil:
		return w.origin.head.content, nil
	case w.undoing.restores() || w.undoing != nil && head.content == w.undoing.version.content:
		return w.undoing.before.content, nil
	case w.undoing != nil:
		content, err = w.undoing.merge(head.content)
		broken = change.ErrOverlap
	case w.op == OpAppend && w.lines:
		content = change.AppendLines(head.content, w.body)
	case w.op == OpAppend:
		content = head.content + w.body
	case w.op == OpEdit:
		content, err = change.ApplyEdits(head.content, w.edits)
	case w.op == OpPut && base.Latest.Version != head.Latest.Version:
		content, err = change.Merge(base.content, head.content, w.body)
		broken = change.ErrOverlap
	default:
		return w.body, nil
	}
	if err != nil {
		return "", err
	}
	if err := change.KeepsJSON(w.path, head.content, content); err != nil {
		return "", fmt.Errorf("%w: %w", broken, err)
	}
	return content, nil
}

func reasonFor(err error) Reason {
	switch {
	case errors.Is(err, change.ErrOverlap):
		return Overlap
	case errors.Is(err, change.ErrAnchor):
		return NoAnchor
	case errors.Is(err, change.ErrTooLarge):
		return Oversized
	default:
		return Inapplicable
	}
}
