package diff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/kit/text"
)

func randomLines(random *rand.Rand, count, distinct int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = string(rune('a'+random.IntN(distinct))) + "\n"
	}
	return lines
}

// commonLength is the naive search for the length of a longest common subsequence.
func commonLength(a, b []string) int {
	row := make([]int, len(b)+1)
	for _, line := range a {
		above := slices.Clone(row)
		for j := range b {
			if row[j+1] = max(row[j], above[j+1]); line == b[j] {
				row[j+1] = above[j] + 1
			}
		}
	}
	return row[len(b)]
}

func TestCompareFindsTheFewestChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		a, b := randomLines(random, random.IntN(30), 1+random.IntN(6)), randomLines(random, random.IntN(30), 1+random.IntN(6))
		hunks, exact := Compare(a, b)
		kept := len(a)
		for _, h := range hunks {
			kept -= h.End - h.Start
		}
		if !exact || kept != commonLength(a, b) || !slices.Equal(Apply(a, hunks), b) {
			t.Fatalf("%q to %q: got %v", a, b, hunks)
		}
	}
}

func TestUnified(t *testing.T) {
	const middle = "1\n2\n3\n4\n5\n6\n7\n"
	for _, c := range []struct{ from, to, want string }{
		{"", "a\n", "@@ -0,0 +1 @@\n+a\n"},
		{"a\n", "", "@@ -1 +0,0 @@\n-a\n"},
		{"a", "a\n", "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n"},
		{"a\nb\nc\n", "A\nb\nC\n", "@@ -1,3 +1,3 @@\n-a\n+A\n b\n-c\n+C\n"},
		{middle, "a\n" + middle + "z\n", "@@ -1,3 +1,4 @@\n+a\n 1\n 2\n 3\n@@ -5,3 +6,4 @@\n 5\n 6\n 7\n+z\n"},
	} {
		if got, cut := Unified("x", "y", c.from, c.to, 1000); got != "--- x\n+++ y\n"+c.want || cut {
			t.Errorf("%q to %q: got %q", c.from, c.to, got)
		}
	}
}

func TestACutDiffCountsWhatItLeavesOut(t *testing.T) {
	from, to := strings.Repeat("old\n", 30), strings.Repeat("é", 100)+"\n"+strings.Repeat("new\n", 40)
	whole, _ := Unified("x", "y", from, to, 1<<20)
	for limit := 20; limit < len(whole); limit++ {
		got, cut := Unified("x", "y", from, to, limit)
		shown, note, _ := strings.Cut(got, "[cut: ")
		want := fmt.Sprintf("%d more lines, of which %d added and %d removed]\n",
			strings.Count(whole, "\n")-strings.Count(shown, "\n"), 42-strings.Count(shown, "\n+"), 30-strings.Count(shown, "\n-"))
		if !cut || !text.Valid(got) || len(shown) > limit+1 || strings.TrimPrefix(note, "the rest of that line, and ") != want {
			t.Fatalf("limit %d: got %q, want %q", limit, got, want)
		}
	}
}

func TestAComparisonThatReachesItsLimitSaysSo(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	from, to := strings.Join(randomLines(random, 50_000, 20), ""), strings.Join(randomLines(random, 50_000, 20), "")
	if diff, _ := Unified("x", "y", from, to, 1000); !strings.HasPrefix(diff, inexactNote) {
		t.Errorf("got %.200q", diff)
	}
}
