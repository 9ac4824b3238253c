package change

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/turngate/turngate/internal/limits"
)

// Merge combines two texts that both come from base, line by line. Where both
// add to the end, what was committed stands first. Changes that overlap are a
// conflict even if they are equal, since two agents may each have raised a counter.
func Merge(base, committed, proposed string) (string, error) {
	if !IsText(base) || !IsText(committed) || !IsText(proposed) {
		return "", fmt.Errorf("%w: the content is binary, and only UTF-8 text can be merged", ErrOverlap)
	}
	eol := lineEnding(base)
	if !strings.Contains(base, "\n") {
		eol = lineEnding(committed + proposed)
	}
	b, c, p := split(base, eol), split(committed, eol), split(proposed, eol)
	if max(len(b.lines), len(c.lines), len(p.lines)) > limits.MergeLines {
		return "", fmt.Errorf("%w: a merge takes at most %d lines", ErrOverlap, limits.MergeLines)
	}
	theirs, ours := hunks(b.lines, c.lines), hunks(b.lines, p.lines)
	for _, x := range theirs {
		if i := slices.IndexFunc(ours, x.clashes); i >= 0 {
			return "", fmt.Errorf("%w: both change the text around line %d of the base", ErrOverlap, max(x.start, ours[i].start)+1)
		}
	}
	merged := layout{
		lines:    splice(b.lines, slices.Concat(theirs, ours)),
		marked:   changedOf(b.marked, c.marked, p.marked),
		unclosed: changedOf(b.unclosed, c.unclosed, p.unclosed),
	}
	return merged.join(eol), nil
}

// layout is a text split into lines. The byte-order mark and the last
// newline are kept apart, or the first and last lines would look changed.
type layout struct {
	lines            []string
	marked, unclosed bool
}

func split(text, eol string) (l layout) {
	text, l.marked = strings.CutPrefix(text, byteOrderMark)
	if l.unclosed = text != "" && !strings.HasSuffix(text, "\n"); l.unclosed {
		text += eol
	}
	l.lines = slices.Collect(strings.Lines(text))
	return l
}

func (l layout) join(eol string) string {
	text := strings.Join(l.lines, "")
	if l.unclosed {
		text = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), strings.TrimSuffix(eol, "\n"))
	}
	if l.marked {
		text = byteOrderMark + text
	}
	return text
}

func changedOf(base, x, y bool) bool {
	if x != base {
		return x
	}
	return y
}

// hunk replaces the base's lines from start up to end.
type hunk struct {
	start, end int
	lines      []string
	// Among repeated lines a diff could as well have put the hunk anywhere from first to last.
	first, last int
	appends     bool
}

func hunks(base, changed []string) (all []hunk) {
	same := 0 // Setting the common start aside makes any append a single hunk at the end.
	for same < min(len(base), len(changed)) && base[same] == changed[same] {
		same++
	}
	for _, d := range lcs.DiffLines(base[same:], changed[same:]) {
		h := hunk{start: same + d.Start, end: same + d.End, lines: changed[same+d.ReplStart : same+d.ReplEnd]}
		h.first, h.last = h.reach(base)
		h.appends = h.start == len(base)
		all = append(all, h)
	}
	return all
}

// reach returns the range in which repeated lines make the hunk's position ambiguous.
func (h hunk) reach(base []string) (first, last int) {
	first, last = h.start, h.end
	if len(h.lines) == h.end-h.start {
		return first, last
	}
	own := map[string]bool{}
	for _, line := range slices.Concat(h.lines, base[h.start:h.end]) {
		own[line] = true
	}
	for first > 0 && own[base[first-1]] {
		first--
	}
	for last < len(base) && own[base[last]] {
		last++
	}
	return first, last
}

// clashes reports whether two hunks conflict. They may touch only if both positions are certain.
func (h hunk) clashes(other hunk) bool {
	switch {
	case h.appends && other.appends, h.last < other.first, other.last < h.first:
		return false
	case h.last == other.first, other.last == h.first:
		return !h.anchored() || !other.anchored()
	}
	return true
}

func (h hunk) anchored() bool { return h.appends || len(h.lines) == h.end-h.start }

func splice(base []string, hunks []hunk) (lines []string) {
	slices.SortStableFunc(hunks, func(x, y hunk) int { return x.start - y.start })
	next := 0
	for _, h := range hunks {
		lines, next = append(append(lines, base[next:h.start]...), h.lines...), h.end
	}
	return append(lines, base[next:]...)
}
