package change

import (
	"slices"

	"github.com/turngate/turngate/internal/kit/diff"
)

// located is a hunk with its reach. Among repeated lines, its author
// could as well have made the change anywhere from first to last.
type located struct {
	diff.Hunk
	first, last int
	appends     bool
}

// anchored reports whether the hunk is taken to stand where it seems to, as an append or a replacement line for line is.
func (h located) anchored() bool { return h.appends || len(h.Lines) == h.End-h.Start }

// locate finds how far each hunk of one side reaches. A reach ends at that side's next hunk, which carries it on.
func locate(base []string, hunks []diff.Hunk) []located {
	all := make([]located, len(hunks))
	unchanged := make([][]string, len(hunks)+1) // before each hunk, and after the last
	next := 0
	for i, h := range hunks {
		all[i] = located{Hunk: h, appends: h.Start == len(base)}
		unchanged[i] = base[next:h.Start]
		next = h.End
	}
	unchanged[len(hunks)] = base[next:]
	down := sweep{base: base, nth: fromTop, removed: map[string]bool{}}
	for i, h := range all {
		all[i].last = h.End + down.slack(h, unchanged[i+1])
	}
	up := sweep{base: base, nth: fromBottom, removed: map[string]bool{}}
	for i, h := range slices.Backward(all) {
		all[i].first = h.Start - up.slack(h, unchanged[i])
	}
	return all
}

// sweep passes over one side's hunks in one direction.
type sweep struct {
	base []string
	nth  func(lines []string, n int) string
	// These lines have been removed, and every unchanged line since then was a copy of one of them.
	removed map[string]bool
}

func fromTop(lines []string, n int) string { return lines[n] }

func fromBottom(lines []string, n int) string { return lines[len(lines)-1-n] }

// slack counts the unchanged lines beside a hunk that could be taken for lines that were removed or added.
func (s *sweep) slack(h located, beside []string) int {
	if h.anchored() {
		return s.copiesOfRemoved(beside)
	}
	for _, line := range s.base[h.Start:h.End] {
		s.removed[line] = true
	}
	return max(s.copiesOfRemoved(beside), s.repeatsOf(h.Lines, beside))
}

func (s *sweep) copiesOfRemoved(beside []string) (n int) {
	for n < len(beside) && s.removed[s.nth(beside, n)] {
		n++
	}
	if n < len(beside) && len(s.removed) > 0 {
		s.removed = map[string]bool{}
	}
	return n
}

func (s *sweep) repeatsOf(added, beside []string) (n int) {
	for len(added) > 0 && n < len(beside) && s.nth(beside, n) == s.nth(added, n%len(added)) {
		n++
	}
	return n
}
