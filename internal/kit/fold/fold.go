// Package fold finds text as a person expects to, whatever its case and its Unicode form.
package fold

import (
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/turngate/turngate/internal/kit/text"
)

// Finder returns a test for whether a text has the wanted one in it.
func Finder(wanted string) func(text string) bool {
	wanted = folded(wanted)
	return func(s string) bool { return strings.Contains(folded(s), wanted) }
}

// Index returns where the first character that a [Finder] finds in s begins, or -1.
func Index(s, wanted string) int {
	ahead := strings.Index(folded(s), folded(wanted))
	if ahead < 0 {
		return -1
	}
	// Folding changes lengths, so the place is narrowed down by halves.
	start, end := 0, len(s)
	for end-start > 1 {
		middle := text.CharacterStart(s, (start+end)/2)
		if middle <= start {
			middle = start + norm.NFC.NextBoundaryInString(s[start:], true)
		}
		switch size := len(folded(s[start:middle])); {
		case size <= ahead:
			start, ahead = middle, ahead-size
		case middle < end:
			end = middle
		default:
			return start
		}
	}
	return start
}

func folded(s string) string { return norm.NFC.String(cases.Fold().String(s)) }
