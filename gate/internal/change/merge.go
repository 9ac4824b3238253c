package change

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/turngate/turngate/internal/kit/diff"
	"github.com/turngate/turngate/internal/kit/text"
)

// Merge combines two texts that both come from base, line by line. Where both
// add to the end, what was committed stands first. Changes that overlap are a
// conflict even if they are equal, since two agents may each have raised a counter.
func Merge(base, committed, proposed string) (string, error) {
	return merge(base, committed, proposed, bothAnchored)
}

// Undo takes out of current what changed from before to version. Lines that it puts back at the end stand before later appends.
func Undo(version, current, before string) (string, error) {
	return merge(version, before, current, undoesAppend)
}

func merge(base, committed, proposed string, mayTouch touchRule) (string, error) {
	switch {
	case committed == base:
		return proposed, nil
	case proposed == base:
		return committed, nil
	case !text.Valid(base) || !text.Valid(committed) || !text.Valid(proposed):
		return "", fmt.Errorf("%w: the content is binary, and only UTF-8 text can be merged", ErrOverlap)
	case diff.TooLong(base, committed, proposed):
		return "", fmt.Errorf("%w: the text has over %d lines, which is too many to merge", ErrOverlap, diff.MostLines)
	}
	// A change of all line endings touches no line's text, so it is made to all three, and the rest is merged.
	theirs, ours := convertedTo(base, committed), convertedTo(base, proposed)
	if theirs != "" && ours != "" && theirs != ours {
		return "", fmt.Errorf("%w: one side changes all line endings to CRLF, and the other to LF", ErrOverlap)
	}
	if eol := cmp.Or(theirs, ours); eol != "" {
		base, committed, proposed = withEnding(base, eol), withEnding(committed, eol), withEnding(proposed, eol)
	}
	merged, err := mergeTexts(base, committed, proposed, mayTouch)
	if err == nil || !strings.Contains(base+committed+proposed, "\r\n") {
		return merged, err
	}
	if _, apart := mergeTexts(withLF(base), withLF(committed), withLF(proposed), mayTouch); apart == nil {
		return "", fmt.Errorf("%w, where one side has changed only the line endings (CRLF and LF)", err)
	}
	return "", err
}

func mergeTexts(base, committed, proposed string, mayTouch touchRule) (string, error) {
	eol := lineEnding(base)
	if !strings.Contains(base, "\n") {
		eol = lineEnding(committed + proposed)
	}
	b, c, p := split(base, eol), split(committed, eol), split(proposed, eol)
	lines, err := mergeLines(b.lines, c.lines, p.lines, mayTouch)
	if err != nil {
		return "", err
	}
	merged := layout{
		lines:    lines,
		marked:   changedOf(b.marked, c.marked, p.marked),
		unclosed: changedOf(b.unclosed, c.unclosed, p.unclosed),
	}
	return merged.join(eol), nil
}

func mergeLines(base, committed, proposed []string, mayTouch touchRule) ([]string, error) {
	theirs, theirsExact := diff.Compare(base, committed)
	ours, oursExact := diff.Compare(base, proposed)
	err := firstClash(locate(base, theirs), locate(base, ours), mayTouch)
	switch {
	case err == nil:
		both := slices.Concat(theirs, ours)
		slices.SortStableFunc(both, func(x, y diff.Hunk) int { return x.Start - y.Start })
		return diff.Apply(base, both), nil
	case !theirsExact || !oursExact:
		return nil, fmt.Errorf("%w: so many lines have moved that the comparison reached its limit, and cannot tell whether the changes overlap", ErrOverlap)
	}
	return nil, err
}

// firstClash compares each hunk with those of the other side that are within its reach.
func firstClash(theirs, ours []located, mayTouch touchRule) error {
	for _, x := range theirs {
		for len(ours) > 0 && ours[0].last < x.first {
			ours = ours[1:]
		}
		for i := 0; i < len(ours) && ours[i].first <= x.last; i++ {
			if err := clash(x, ours[i], mayTouch); err != nil {
				return err
			}
		}
	}
	return nil
}

func clash(upper, lower located, mayTouch touchRule) error {
	if lower.Start < upper.Start {
		upper, lower = lower, upper
	}
	touch := upper.End == lower.Start
	switch {
	case upper.last > lower.Start, lower.first < upper.End && !upper.appends, touch && !mayTouch(upper, lower):
		return fmt.Errorf("%w: both change the text around line %d of the base", ErrOverlap, lower.Start+1)
	case touch && lower.appends:
		return checkEndings(upper.Lines, lower.Lines)
	}
	return nil
}

// touchRule reports whether two hunks merge with no line between them.
type touchRule func(upper, lower located) bool

func bothAnchored(upper, lower located) bool { return upper.anchored() && lower.anchored() }

// undoesAppend also lets the last lines go from before a later append, unless that is indented, and so may belong to them.
func undoesAppend(upper, lower located) bool {
	return bothAnchored(upper, lower) || len(upper.Lines) == 0 && lower.appends && indent(strings.TrimLeft(strings.Join(lower.Lines, ""), "\r\n")) == 0
}

// checkEndings refuses two sets of new last lines that would leave something in the document twice.
func checkEndings(x, y []string) error {
	if line, found := sharedEntry(x, y); found {
		return fmt.Errorf("%w: both add %.80q at the end", ErrOverlap, line)
	}
	if slices.Equal(x, y) {
		return fmt.Errorf("%w: both add the same text at the end", ErrOverlap)
	}
	return nil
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
