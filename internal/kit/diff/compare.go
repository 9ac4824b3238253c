// Package diff compares two texts line by line. It finds the fewest changes, or says that it ran out of steps.
package diff

import (
	"slices"
	"strings"
)

// MostLines is the most that a text may have to be compared. Each line takes about 100 bytes, however short it is.
const MostLines = 1_000_000

// TooLong reports whether any of the texts has more than [MostLines].
func TooLong(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Count(text, "\n") > MostLines })
}

// Hunk replaces the base's lines from Start up to End with Lines.
type Hunk struct {
	Start, End int
	Lines      []string
}

// Compare returns the hunks that turn base into changed. They add and remove as few lines as
// possible, unless the search ran out of steps. Then they still give changed, but exact is false.
func Compare(base, changed []string) (hunks []Hunk, exact bool) {
	numbers := make(map[string]int, len(base))
	from, to := newSide(base, numbers), newSide(changed, numbers)
	exact = markChanges(from, to, len(numbers))
	from.settle(to)
	to.settle(from)
	for i, j := 0, 0; i <= len(base); i, j = i+1, j+1 {
		start, first := i, j
		i, j = from.runEnd(i), to.runEnd(j)
		if i > start || j > first {
			hunks = append(hunks, Hunk{Start: start, End: i, Lines: changed[first:j]})
		}
	}
	return hunks, exact
}

// Apply returns base with the hunks' changes. The hunks must be in order, and must not overlap.
func Apply(base []string, hunks []Hunk) (lines []string) {
	next := 0
	for _, h := range hunks {
		lines = append(lines, base[next:h.Start]...)
		lines = append(lines, h.Lines...)
		next = h.End
	}
	return append(lines, base[next:]...)
}

// side is one of two texts that are compared. Equal lines have equal numbers.
// The lines that are not marked as changed are the same on both sides.
type side struct {
	lines   []int
	changed []bool
}

func newSide(lines []string, numbers map[string]int) side {
	s := side{lines: make([]int, len(lines)), changed: make([]bool, len(lines))}
	for i, line := range lines {
		number, known := numbers[line]
		if !known {
			number = len(numbers)
			numbers[line] = number
		}
		s.lines[i] = number
	}
	return s
}

// markChanges marks the lines outside a longest common subsequence. A line that only one side has
// is left out of the search, so new or rewritten text costs no steps, however much there is of it.
func markChanges(from, to side, distinct int) (exact bool) {
	a, b := from.sharedWith(to, distinct), to.sharedWith(from, distinct)
	exact = align(a, b)
	from.copyMarks(a)
	to.copyMarks(b)
	return exact
}

// sharedWith marks the lines that the other side lacks, and returns the rest.
func (s side) sharedWith(other side, distinct int) (shared side) {
	present := make([]bool, distinct)
	for _, line := range other.lines {
		present[line] = true
	}
	shared.lines = make([]int, 0, len(s.lines))
	for i, line := range s.lines {
		s.changed[i] = !present[line]
		if present[line] {
			shared.lines = append(shared.lines, line)
		}
	}
	shared.changed = make([]bool, len(shared.lines))
	return shared
}

func (s side) copyMarks(shared side) {
	next := 0
	for i, marked := range s.changed {
		if !marked {
			s.changed[i] = shared.changed[next]
			next++
		}
	}
}

// runEnd returns the first unchanged line from i on, or the end of the text.
func (s side) runEnd(i int) int {
	for i < len(s.changed) && s.changed[i] {
		i++
	}
	return i
}

// run is a stretch of changed lines. Its gap is the number of unchanged lines before it.
type run struct{ start, end, gap int }

// settle gives each run one place where repeated lines would allow several. Runs that can be joined
// are joined. A run then stands opposite a change on the other side if it can, and otherwise as low as it can.
func (s side) settle(other side) {
	opposite := other.changedGaps()
	for r := (run{}); r.start < len(s.lines); r = (run{start: r.end + 1, gap: r.gap + 1}) {
		if r.end = s.runEnd(r.start); r.end == r.start {
			continue
		}
		highest := s.join(&r)
		if above := lastTrue(opposite[highest : r.gap+1]); above >= 0 {
			for r.gap > highest+above {
				s.raise(&r)
			}
		}
	}
}

// changedGaps reports for each gap between unchanged lines whether it holds a run.
func (s side) changedGaps() []bool {
	gaps := []bool{false}
	for _, changed := range s.changed {
		if changed {
			gaps[len(gaps)-1] = true
		} else {
			gaps = append(gaps, false)
		}
	}
	return gaps
}

func lastTrue(flags []bool) int {
	for i, flag := range slices.Backward(flags) {
		if flag {
			return i
		}
	}
	return -1
}

// join slides a run up and down until it meets no more runs. It leaves it at its lowest place, and returns its highest gap.
func (s side) join(r *run) (highest int) {
	for size := 0; size != r.end-r.start; {
		size = r.end - r.start
		for r.start > 0 && s.lines[r.start-1] == s.lines[r.end-1] {
			s.raise(r)
		}
		highest = r.gap
		for r.end < len(s.lines) && s.lines[r.start] == s.lines[r.end] {
			s.lower(r)
		}
	}
	return highest
}

func (s side) raise(r *run) {
	*r = run{start: r.start - 1, end: r.end - 1, gap: r.gap - 1}
	s.changed[r.start], s.changed[r.end] = true, false
	for r.start > 0 && s.changed[r.start-1] {
		r.start--
	}
}

func (s side) lower(r *run) {
	s.changed[r.start], s.changed[r.end] = false, true
	*r = run{start: r.start + 1, end: s.runEnd(r.end), gap: r.gap + 1}
}
