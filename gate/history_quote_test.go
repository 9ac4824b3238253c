package gate

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/turngate/turngate/internal/limits"
)

func TestASearchQuotesTheMatchInALongLine(t *testing.T) {
	for _, filler := range []string{"a", "語", "ẞ", "İ", "e\u0301", "\u0301", "👩‍👩‍👧"} {
		for _, counts := range [][2]int{{0, 0}, {0, 500}, {41, 500}, {500, 500}, {500, 0}} {
			line := strings.Repeat(filler, counts[0]) + "Straße 7" + strings.Repeat(filler, counts[1]) + "\n"
			got := quote("+", []string{"other\n", line}, "STRASSE 7")
			if len(got) != 1 || !strings.Contains(got[0], "Straße 7") || len(got[0]) > 1+limits.MatchText || !utf8.ValidString(got[0]) {
				t.Errorf("between %v of %q: got %q", counts, filler, got)
			}
		}
	}
}
