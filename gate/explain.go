package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// versionsNamed is how far back a refusal looks for who changed the document.
const versionsNamed = 5

func by(agent string) string {
	if agent == "" {
		return ""
	}
	return fmt.Sprintf(" by %q", agent)
}

func (w write) refusal(head record, reason Reason, cause string) *Refusal {
	r := &Refusal{Path: w.path, Reason: reason, Cause: cause, Next: w.advice(reason, head.current())}
	if reason != NoBase { // Otherwise a writer could name this version without reading it.
		r.Version = head.current()
	}
	return r
}

// advice says what to do next. It avoids "try again", which makes a model resend the same write.
func (w write) advice(reason Reason, current uint64) string {
	redo := fmt.Sprintf("Do not resend this write. Read version %d, make your change to that, and name it as your base.", current)
	switch reason {
	case Stale:
		if w.op == OpPut && !w.Merge {
			return redo + " If your change is to other lines than the diff shows, a merge, an append or an edit needs no second draft."
		}
		return redo
	case Exists:
		return fmt.Sprintf("Choose another path, or read version %d and add your part to it.", current)
	case Deleted, Missing:
		return "Check the path. If the document should exist, create it."
	case NoAnchor:
		return "Do not resend this edit. Read the document, and copy old text from it exactly, with enough around it to be unique."
	case NoBase:
		return "Read the document and name that version as your base. For a new document, create it instead."
	case Inapplicable:
		return "Read the document and write a change that fits it, or replace it whole."
	case Oversized:
		return "Put this part in another document."
	default:
		return redo
	}
}

// explain adds who changed the document, and how. It adds less if a read fails.
func (g *Gate) explain(ctx context.Context, at names.Path, r *Refusal, head, base record) {
	lookBack := versionsNamed
	if base.seq == 0 {
		lookBack = 1
	}
	earlier := head
	for ; lookBack > 0 && earlier.Latest.Version > base.seq; lookBack-- {
		if agent := earlier.Latest.Agent; agent != "" && !slices.Contains(r.ChangedBy, agent) {
			r.ChangedBy = append(r.ChangedBy, agent)
		}
		if earlier.Latest.Previous == base.seq {
			earlier = base
			break
		}
		earlier, _ = g.archive.version(ctx, at, earlier.Latest.Previous)
	}
	switch {
	case !head.exists():
	case base.seq > 0 || r.Reason == Exists:
		r.Diff, r.DiffCut = difference(base, head, limits.RefusalDiff)
	default:
		earlier, _ = g.archive.withContent(ctx, at, earlier, head)
		r.Diff, r.DiffCut = difference(earlier, head, limits.RefusalDiff)
	}
}
