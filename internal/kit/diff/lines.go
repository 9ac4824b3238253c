package diff

import (
	"slices"
	"strings"

	"github.com/turngate/turngate/internal/kit/text"
)

// Lines returns the lines that a change adds and removes, with their endings. It reports false unless both contents are text.
func Lines(from, to string) (added, removed []string, isText bool) {
	if !text.Valid(from) || !text.Valid(to) {
		return nil, nil, false
	}
	from, to = Differing(from, to)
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
	sharedStart := SharedStart(from, to)
	start := strings.LastIndexByte(from[:sharedStart], '\n') + 1
	from, to = from[start:], to[start:]
	sharedEnd := SharedEnd(from, to)
	_, end, _ := strings.Cut(from[len(from)-sharedEnd:], "\n")
	return from[:len(from)-len(end)], to[:len(to)-len(end)]
}
