package diff

import (
	"slices"
	"strings"

	"github.com/turngate/turngate/internal/kit/text"
)

// Lines returns the lines that a change adds and removes, with their endings.
// It reports false unless both contents are text, and the parts that differ are not [TooLong].
func Lines(from, to string) (added, removed []string, compared bool) {
	if !text.Valid(from) || !text.Valid(to) {
		return nil, nil, false
	}
	from, to = Differing(from, to)
	if TooLong(from, to) {
		return nil, nil, false
	}
	base := slices.Collect(strings.Lines(from))
	hunks, _ := Compare(base, slices.Collect(strings.Lines(to)))
	for _, h := range hunks {
		added = append(added, h.Lines...)
		removed = append(removed, base[h.Start:h.End]...)
	}
	return added, removed, true
}

// Differing returns two texts without the whole lines that both begin and end with.
// A small change to a long document then costs little to compare.
func Differing(from, to string) (string, string) {
	start, end := sharedLines(from, to)
	return from[start : len(from)-end], to[start : len(to)-end]
}

// sharedLines returns how many bytes of whole lines two texts begin with alike, and how many they then end with alike.
func sharedLines(from, to string) (start, end int) {
	sharedStart := SharedStart(from, to)
	start = strings.LastIndexByte(from[:sharedStart], '\n') + 1
	sharedEnd := SharedEnd(from[start:], to[start:])
	_, lines, _ := strings.Cut(from[len(from)-sharedEnd:], "\n")
	return start, len(lines)
}

// surroundings is sharedLines without those that are near enough to a change to bear on how it is shown.
func surroundings(from, to string) (start, end int) {
	const margin = 128 << 10
	start, end = sharedLines(from, to)
	start = strings.LastIndexByte(from[:max(start-margin, 0)], '\n') + 1
	_, lines, _ := strings.Cut(from[len(from)-max(end-margin, 0):], "\n")
	return start, len(lines)
}
