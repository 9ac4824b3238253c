package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/gate/internal/change"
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
	if to := head.Latest.MovedTo; to != "" && (reason == Deleted || reason == Missing) {
		r.Next = "Read " + to + ", and make your change there."
	}
	if reason != NoBase { // Otherwise a writer could name this version without reading it.
		r.Version = head.current()
	}
	return r
}

// advice says what to do next. It avoids "try again", which makes a model resend the same write.
func (w write) advice(reason Reason, current uint64) string {
	redo := fmt.Sprintf("Do not resend this write. Read version %d, make your change to that, and name it as your base.", current)
	switch {
	case w.op == OpRead:
		return "Do not resend this commit. Read the document again, and redo whatever you computed from it."
	case w.op == OpRevert && reason == Overlap:
		return fmt.Sprintf("Read version %d, and undo the change with an edit.", current)
	}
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
		return "Do not resend this edit. Copy the old text exactly as the document has it, with enough around it to be unique."
	case NoBase:
		return "Read the document and name that version as your base. For a new document, create it instead."
	case Inapplicable:
		return "Read the document and write a change that fits it, or replace it whole."
	case Obstructed:
		return "Choose another path, or move or delete what is in the way, first or in the same commit."
	case Oversized:
		return "Put this part in another document."
	default:
		return redo
	}
}

// refuseAll records each refusal, and returns them as [Refusals]. The first has the commit's cost.
func (g *Gate) refuseAll(ctx context.Context, refused []ruling, tokens *int) error {
	refused[0].Tokens = plus(refused[0].Tokens, tokens)
	if err := g.admit(recordOverhead*len(refused), new(0)); err != nil {
		return err
	}
	refusals := make(Refusals, len(refused))
	diffsUntil := time.Now().Add(limits.NATSTimeout)
	err := inParallel(context.WithoutCancel(ctx), len(refused), func(ctx context.Context, i int) error {
		r := &refused[i]
		refusals[i] = r.refusal
		if time.Now().After(diffsUntil) { // Many hard diffs would hold the answer up, and each gets only a few lines.
			return g.refuse(ctx, r.write, r.refusal, r.basis, 0)
		}
		on, err := g.readBasis(ctx, r.write, r.head, r.basis, g.now())
		if err != nil {
			return err
		}
		return g.refuse(ctx, r.write, r.refusal, on, diffShare(len(refused)))
	})
	if err != nil {
		return fmt.Errorf("%s was in the way: %w", refused[0].path, err)
	}
	return refusals
}

// refuse puts a refusal into the audit trail, and explains it unless there is no room for a diff.
func (g *Gate) refuse(ctx context.Context, w write, refusal *Refusal, on basis, diffLimit int) error {
	entry := w.entry(on.head, g.now())
	entry.Refused = refusal.Reason
	entry.Reverts = w.reverts
	explains := errors.Is(refusal, ErrConflict) && diffLimit > 0
	if explains && refusal.Reason == NoAnchor { // A diff helps only if it shows what took the edits' place away.
		var lostToOther bool
		on.base, lostToOther = g.lastFitting(ctx, w, on)
		entry.OwnFault = !lostToOther
		explains = on.base.seq > 0
	}
	if err := g.record(ctx, w.location, entry); err != nil {
		return err
	}
	if explains {
		g.explain(ctx, w.at, refusal, on, diffLimit)
	}
	return nil
}

// RecordRefusal puts into the audit trail a write that its caller has refused before the gate saw it.
func (g *Gate) RecordRefusal(ctx context.Context, w Write, reason Reason) error {
	doc, err := g.locate(ctx, w.Path)
	if err = cmp.Or(err, w.validate(), g.admit(recordOverhead, new(0))); err != nil {
		return err
	}
	return g.record(ctx, doc, Entry{Operation: w.Operation, Agent: w.Agent, At: g.now(), Tokens: w.Tokens, Base: w.Base, Refused: reason})
}

func (g *Gate) record(ctx context.Context, doc location, refused Entry) error {
	err := g.archive.addRefusal(ctx, doc.at, refused)
	if err == nil {
		refused.Path = doc.path
		g.config.Observe(refused)
	}
	return err
}

// lastFitting returns a version that a write's edits fitted: its base, or else one of the last few. It returns
// the zero record if there is none. It also reports whether it was another agent who took their place away.
func (g *Gate) lastFitting(ctx context.Context, w write, on basis) (_ record, lostToOther bool) {
	fits := func(r record) bool { return r.exists() && change.EditsFit(r.content, w.edits) }
	if w.Base > 0 && !fits(on.base) {
		return record{}, false
	}
	later := on.head
	for range versionsNamed {
		earlier, _ := g.archive.wholeVersion(ctx, w.at, later.Latest.Previous, on.head) // One that cannot be read fits nothing.
		if fits(earlier) {
			if w.Base > 0 {
				earlier = on.base
			}
			return earlier, w.Agent == "" || later.Latest.Agent != w.Agent
		}
		later = earlier
	}
	return on.base, w.Base > 0
}

// explain adds who changed the document, and how. It adds less if a read fails.
func (g *Gate) explain(ctx context.Context, at names.Path, r *Refusal, on basis, diffLimit int) {
	head, base, lookBack := on.head, on.base, versionsNamed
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
		r.Diff, r.DiffCut = difference(base, head, diffLimit)
	default:
		earlier, _ = g.archive.withContent(ctx, at, earlier, head)
		r.Diff, r.DiffCut = difference(earlier, head, diffLimit)
	}
}
