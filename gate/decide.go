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
	path    string
	op      Operation
	body    string
	edits   []change.Edit
	patch   change.Patch
	lines   bool // of an append
	ungated bool
}

// decide returns the record that follows head, or a [*Refusal]. If the
// write names an older version that is still stored, base is that version.
func (w write) decide(head, base record, now time.Time) (record, error) {
	queue, err := head.Queue.at(now).pass(w.path, w.Reservation, now)
	if err != nil {
		return record{}, err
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
	next := record{state: state{Latest: w.entry(head, now), Queue: queue, Request: w.request()}, content: content}
	next.Latest.Size = len(content)
	next.Latest.Merged = w.Base != head.current() && (w.Base > 0 || w.buildsOnNewest())
	if head.exists() {
		next.Born = head.Born
	}
	return next.layeredOn(head), nil
}

func (w write) entry(head record, now time.Time) Entry {
	return Entry{Operation: w.op, Agent: w.Agent, At: now, Tokens: w.Tokens, Base: w.Base, Previous: head.current()}
}

func (w write) isPatch() bool { return w.op == OpMergePatch || w.op == OpJSONPatch }

func (w write) buildsOnNewest() bool { return w.op == OpAppend || w.op == OpEdit || w.isPatch() }

// precondition returns why the document's state rules the write out, if it does.
func (w write) precondition(head, base record) (Reason, string) {
	switch {
	case w.op == OpCreate && head.exists():
		return Exists, fmt.Sprintf("it exists already, as version %d%s", head.current(), by(head.Latest.Agent))
	case w.op == OpCreate:
		return "", ""
	case w.Base > 0:
		return w.staleness(head, base)
	case !w.ungated && w.op != OpAppend && w.op != OpEdit:
		return NoBase, "the write does not name the version that its author saw"
	case !head.exists() && w.op != OpPut:
		return Missing, "there is no such document"
	}
	return "", ""
}

func (w write) staleness(head, base record) (Reason, string) {
	mergeable := w.isPatch() || w.Merge && w.op != OpDelete
	switch {
	case w.Base == head.current():
		return "", ""
	case head.Latest.Operation == OpDelete:
		return Deleted, "it was deleted" + by(head.Latest.Agent)
	case !head.exists():
		return Deleted, "there is no such document"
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
	case w.lines:
		content = change.AppendLines(head.content, w.body)
	case w.op == OpAppend:
		content = head.content + w.body
	case w.op == OpEdit:
		content, err = change.ApplyEdits(head.content, w.edits)
	case base.Latest.Version != head.Latest.Version:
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
	default:
		return Inapplicable
	}
}
