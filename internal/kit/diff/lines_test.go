package diff

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestLinesAgreesWithTheDiff(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		letters := make([]byte, random.IntN(12))
		for i := range letters {
			letters[i] = "ab\n"[random.IntN(3)]
		}
		return string(letters)
	}
	for range 5000 {
		from, to := text(), text()
		diff, _ := Unified("from", "to", from, to, 1000)
		_, sections, _ := strings.Cut(diff, "@@")
		added, removed, _ := Lines(from, to)
		if len(added) != strings.Count(sections, "\n+") || len(removed) != strings.Count(sections, "\n-") {
			t.Fatalf("from %q to %q adds %q and removes %q, but the diff is\n%s", from, to, added, removed, diff)
		}
	}
}
