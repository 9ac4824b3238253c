package diff_test

import (
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/kit/diff"
)

func TestOnlyTheChangedPartOfALongTextCounts(t *testing.T) {
	half := strings.Repeat("x\n", diff.MostLines)
	from := half + "old\n" + half
	const want = "--- a\n+++ b\n@@ -999998,7 +999998,7 @@\n x\n x\n x\n-old\n+new\n x\n x\n x\n"
	if got, cut := diff.Unified("a", "b", from, half+"new\n"+half, 1000); got != want || cut {
		t.Errorf("got %q", got)
	}
	everywhere := "first\n" + from + "last\n"
	if got, cut := diff.Unified("a", "b", from, everywhere, 1000); !cut || !strings.Contains(got, "too many to compare") {
		t.Errorf("got %q", got)
	}
	if _, _, compared := diff.Lines(from, everywhere); compared {
		t.Error("millions of lines were compared")
	}
}
