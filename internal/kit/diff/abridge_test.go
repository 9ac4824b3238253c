package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/kit/diff"
)

func TestEachChangeInAVeryLongLineIsShown(t *testing.T) {
	var items strings.Builder
	for i := range 9000 {
		fmt.Fprintf(&items, `{"id":%d,"price":10},`, i)
	}
	from := strings.Repeat("context ", 9000) + "\n" + items.String() + "\n"
	to := strings.NewReplacer(`:70,"price":10`, `:70,"price":11`, `{"id":4000,"price":10},`, "", `{"id":8000,`, "\n"+`{"id":8000,`).Replace(from)
	got, cut := diff.Unified("a", "b", from, to, 4096)
	for _, want := range []string{`:70,"price":10}`, `:70,"price":11}`, `{"id":4000,`, `3999,"price":10},{"id":4001,`, "\n+" + `{"id":8000,`, "\n[cut: parts of long lines"} {
		if !cut || len(got) > 4096 || !strings.Contains(got, want) {
			t.Fatalf("want %q in %.5000q", want, got)
		}
	}
	if whole, cut := diff.Unified("a", "b", from, to, 1<<20); cut || strings.Contains(whole, "[…]") {
		t.Error("a diff that fits was abridged")
	}
}

func TestBothSidesOfARewrittenLineAreShown(t *testing.T) {
	got, _ := diff.Unified("a", "b", strings.Repeat("old.", 50_000), strings.Repeat("new,", 50_000), 4096)
	if len(got) > 4096 || !strings.Contains(got, "\n-old.old.") || !strings.Contains(got, "\n+new,new,") {
		t.Errorf("got %.5000q", got)
	}
}

func TestAnAbridgedLineHasOnlyWholeCharacters(t *testing.T) {
	for _, character := range []string{"漢", "e\u0301", "👨\u200D👩\u200D👧", "👍🏽", "🇮🇳", "क्षि", "น้ำ", "\u1112\u1161\u11AB"} {
		for shift := range 8 {
			half, pad := strings.Repeat(character, 1000), strings.Repeat("1", shift)
			got, _ := diff.Unified("a", "b", pad+half+pad+"2"+pad+half+"\n", pad+half+pad+"3"+pad+half+"\n", 2048)
			rest := strings.NewReplacer(character, "", "1", "").Replace(got)
			if !strings.Contains(rest, "\n-[…]2[…]\n+[…]3[…]\n") {
				t.Fatalf("without each whole %q, the diff is %q", character, rest)
			}
		}
	}
}
