package gate

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// batch is a commit, or a single write, as it is carried out. Its methods here are pure.
type batch struct {
	// writes has two for a move: the delete, and then the arrival. Those that only read come last.
	writes []write
	tokens *int
	// commit is the [Entry.Commit] of its versions.
	commit string
	// id is the message id that its idempotency key stands for, and request tells a retry from a reuse of that key. Both may be empty.
	id, request string
	// turn is set for the commit of a turn, whose decision lands with it.
	turn *proposal
}

// name gives the batch an id for its versions to share, unless it is a single write.
func (b *batch) name() {
	if len(b.writes) > 1 {
		b.commit = rand.Text()[:12]
	}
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
	paths := make([]names.Path, len(b.writes))
	for i, w := range b.writes {
		paths[i] = w.at
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	for _, w := range b.writes {
		if w.twinAt != "" && len(paths) < mostPaths && !slices.Contains(paths, w.twinAt) {
			paths = append(paths, w.twinAt)
		}
	}
	if b.turn != nil {
		paths = append(paths, b.turn.at())
	}
	slices.Sort(paths)
	return paths
}

// digest returns the request of a commit. It is stored, so it must not change.
func (b batch) digest() string {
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

// ruling is what has been decided for one write of a batch: its next record, or its refusal.
type ruling struct {
	write
	basis
	next    record
	refusal *Refusal
}

// decideAfter is [write.decide] for a write that follows the rulings before it. Twin is the last record under the path's other Unicode form.
func (w write) decideAfter(before []ruling, on basis, twin record, now time.Time) ruling {
	r := ruling{write: w, basis: on}
	r.undoing = on.undone
	switch {
	case twin.exists() && !on.head.exists():
		r.refusal = w.refusal(twin, Exists, "it has just been created with its name in another Unicode form"+by(twin.Latest.Agent))
		return r
	case w.op == OpRead:
		r.refusal = w.outdated(on.head, on.base)
		return r
	case w.op == OpMove:
		r.origin = &before[len(before)-1]
	}
	r.next, r.refusal = r.decide(on.head, on.base, now)
	return r
}

// dropContents lets go of the contents that no result needs, since those that a commit replaces or reads may be far larger than it.
func (r *ruling) dropContents() {
	r.undoing = nil
	r.undone = nil
	if r.refusal != nil || r.base.seq == 0 && r.movedTo == "" {
		r.basis = basis{head: r.head.withoutContent()}
	}
}

// refusalsOf returns the rulings that are refusals, one for each path.
func refusalsOf(rulings []ruling) (refused []ruling) {
	seen := map[names.Path]bool{}
	for _, r := range rulings {
		if r.refusal != nil && !seen[r.at] {
			refused = append(refused, r)
			seen[r.at] = true
		}
	}
	return refused
}

// stamp marks the new versions as those of one commit. The first has its cost, and the last its request.
func (b batch) stamp(versions []ruling) {
	if len(versions) == 0 { // A turn's commit may only depend on documents.
		return
	}
	for i := range versions {
		versions[i].next.Latest.Commit = b.commit
		if len(versions) > 1 {
			versions[i].next.Together = len(versions)
		}
	}
	first := &versions[0].next.Latest
	first.Tokens = plus(first.Tokens, b.tokens)
	versions[len(versions)-1].next.Request = b.request
}

// additions returns what a batch appends: a guard for each path that it only reads, then a turn's decision, its list of sources, and its versions.
func (b batch) additions(rulings []ruling, heads lastRecords) []addition {
	written := make([]addition, 0, len(heads.paths))
	if b.turn != nil {
		head := heads.of(b.turn.at())
		written = append(written, addition{at: b.turn.at(), after: head.seq, next: b.turn.accepted()})
	}
	versions := rulings[:b.versions()]
	written = append(written, b.trace(versions)...)
	for _, r := range versions {
		written = append(written, addition{at: r.at, after: heads.of(r.at).seq, next: r.next})
	}
	isWritten := map[names.Path]bool{}
	for _, a := range written {
		isWritten[a.at] = true
	}
	var guards []addition
	for i, at := range heads.paths {
		if !isWritten[at] {
			guards = append(guards, addition{at: at, after: heads.records[i].seq, guard: true})
		}
	}
	return slices.Insert(written, 0, guards...)
}

// resultsOf leaves out the delete that begins a move, so that each of the caller's writes has one.
func resultsOf(all []Result) []Result {
	return slices.DeleteFunc(all, func(r Result) bool { return r.MovedTo != "" })
}

// diffShare is how long each of so many diffs in one answer may be.
func diffShare(diffs int) int { return min(limits.RefusalDiff, limits.CommitDiffs/cmp.Or(diffs, 1)) }
