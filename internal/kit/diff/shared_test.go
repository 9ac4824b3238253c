package diff_test

import (
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/kit/diff"
)

func TestSharedEndsStopAtTheFirstDifference(t *testing.T) {
	text := strings.Repeat("a", 600)
	for n := range len(text) + 1 {
		for _, other := range [][2]string{{text[:n], text[:n]}, {text[:n] + "b" + text, text + "b" + text[:n]}} {
			if start, end := diff.SharedStart(text, other[0]), diff.SharedEnd(other[1], text); start != n || end != n {
				t.Fatalf("got %d and %d, want %d", start, end, n)
			}
		}
	}
}
