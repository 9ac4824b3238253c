package change

import (
	"slices"
	"strings"

	"github.com/turngate/turngate/internal/kit/diff"
)

// withEnding returns a text in which every line ends in eol.
func withEnding(text, eol string) string {
	if eol == "\r\n" {
		return withCRLF(text)
	}
	return withLF(text)
}

func endingOf(line string) string { return line[len(strings.TrimRight(line, "\r\n")):] }

func hasMixedEndings(text string) bool {
	return lineEnding(text) == "\n" && strings.Contains(text, "\r\n")
}

// convertedTo returns the ending that all lines of changed have, if it has given that to a line of base, and otherwise "".
func convertedTo(base, changed string) string {
	eol := lineEnding(changed)
	if hasMixedEndings(changed) || withEnding(base, eol) == base {
		return ""
	}
	added, _, _ := diff.Lines(base, changed)
	slices.Sort(added)
	for line := range strings.Lines(base) {
		converted := withEnding(line, eol)
		if _, found := slices.BinarySearch(added, converted); found && converted != line {
			return eol
		}
	}
	return ""
}

// endedLike gives the lines of an LF text the endings that they have in the original.
// A new line gets that of the line which it replaces, or else of the one before it.
func endedLike(original, text string) string {
	if !hasMixedEndings(original) {
		return withEnding(text, lineEnding(original))
	}
	lines := slices.Collect(strings.Lines(original))
	hunks, _ := diff.Compare(slices.Collect(strings.Lines(withLF(original))), slices.Collect(strings.Lines(text)))
	for _, h := range hunks {
		for i, line := range h.Lines {
			model := lines[max(min(h.Start+i, h.End-1), 0)]
			h.Lines[i] = withEnding(line, endingOf(model))
		}
	}
	return strings.Join(diff.Apply(lines, hunks), "")
}
