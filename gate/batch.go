package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// batch is a commit as it is carried out. Its methods here are pure.
type batch struct {
	// writes has two for a move: the delete, and then the arrival. Those that only read come last.
	writes []write
	tokens *int
	// id is the message id that its idempotency key stands for, or empty.
	id string
	// request is its digest, if that is not made from its writes.
	request string
	// fence is set for the commit of a turn.
	fence *fence
}

// validate checks that the paths are few enough, and that none is written twice.
func (b batch) validate() error {
	written, named := map[string]bool{}, map[names.Path]bool{}
	for _, w := range b.writes {
		named[w.at] = true
		if w.op == OpRead {
			continue
		}
		same := w.path
		if w.twinAt != "" { // It is new, so it may not be made in two forms.
			same = norm.NFC.String(same)
		}
		if written[same] {
			return invalid(fmt.Errorf("%s is written twice; name each path in one write only, counting both paths of a move and all Unicode forms", w.path))
		}
		written[same] = true
	}
	if len(named) > limits.CommitPaths {
		return errTooManyPaths
	}
	return nil
}

// paths returns, in order, each path whose last entry the batch is conditional on.
// The other Unicode forms of new paths are among them only while there is room.
func (b batch) paths() []names.Path {
	paths := map[names.Path]bool{}
	for _, w := range b.writes {
		paths[w.at] = true
	}
	for _, w := range b.writes {
		if w.twinAt != "" && len(paths) < (limits.CommitPaths+stream.MostInBatch)/2 {
			paths[w.twinAt] = true
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

// digest tells a retry from a reuse of the idempotency key.
func (b batch) digest() string {
	if b.id == "" || b.request != "" {
		return b.request
	}
	var parts []string
	for _, w := range b.writes {
		parts = append(parts, norm.NFC.String(w.path), w.digest(), strconv.FormatBool(w.Merge), strconv.FormatBool(w.lines))
	}
	return digest(parts...)
}

// versions counts the writes that make a version, which come before the dependencies.
func (b batch) versions() int {
	if reads := slices.IndexFunc(b.writes, func(w write) bool { return w.op == OpRead }); reads >= 0 {
		return reads
	}
	return len(b.writes)
}

// verdict is the decision on one write of a batch: its next record, or its refusal.
type verdict struct {
	write
	basis
	next    record
	refusal *Refusal
}

// decideAfter is [write.decide] for a write that follows the verdicts before it. Twin is the last record under the path's other Unicode form.
func (w write) decideAfter(before []verdict, on basis, twin record, now time.Time) verdict {
	v := verdict{write: w, basis: on}
	v.undoing = on.undone
	switch {
	case twin.exists() && !on.head.exists():
		v.refusal = w.refusal(twin, Exists, "it has just been created with its name in another Unicode form"+by(twin.Latest.Agent))
		return v
	case w.op == OpRead:
		v.refusal = w.outdated(on.head, on.base)
		return v
	case w.op == OpMove:
		v.origin = &before[len(before)-1]
	}
	v.next, v.refusal = v.decide(on.head, on.base, now)
	return v
}

// refusalsOf returns the verdicts that are refusals, one for each path.
func refusalsOf(verdicts []verdict) (refused []verdict) {
	seen := map[names.Path]bool{}
	for _, v := range verdicts {
		if v.refusal != nil && !seen[v.at] {
			refused, seen[v.at] = append(refused, v), true
		}
	}
	return refused
}

// stamp marks the new versions as those of one commit. The first has its cost, and the last its digest.
func (b batch) stamp(versions []verdict, commit string) {
	if len(versions) == 0 { // A turn's commit may only depend on documents.
		return
	}
	if b.fence != nil {
		commit = b.fence.decision.Prepare
	}
	for i := range versions {
		if len(b.writes) > 1 || b.fence != nil {
			versions[i].next.Latest.Commit = commit
		}
	}
	first := &versions[0].next.Latest
	first.Tokens = plus(first.Tokens, b.tokens)
	versions[len(versions)-1].next.Request = b.digest()
}

// resultsOf leaves out the delete that begins a move, so that each of the caller's writes has one.
func resultsOf(all []Result) []Result {
	return slices.DeleteFunc(all, func(r Result) bool { return r.MovedTo != "" })
}

// diffShare is how long each of so many diffs in one answer may be.
func diffShare(diffs int) int { return min(limits.RefusalDiff, limits.CommitDiffs/cmp.Or(diffs, 1)) }
