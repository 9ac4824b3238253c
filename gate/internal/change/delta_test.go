package change

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// mutate moves, repeats, cuts and inserts bytes, in a few places.
func mutate(rng *rand.Rand, text string) string {
	for range 1 + rng.IntN(3) {
		from := rng.IntN(len(text) + 1)
		to := from + rng.IntN(min(len(text)-from, 200)+1)
		at := rng.IntN(len(text) - (to - from) + 1)
		rest := text[:from] + text[to:]
		text = rest[:at] + []string{"", text[from:to], strings.Repeat(text[from:to], 2), fmt.Sprintf("\xff\r\nline %020d\n", rng.Uint64())}[rng.IntN(4)] + rest[at:]
	}
	return text
}

func numberedLines(n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf("this is line %d of the text\n", i), "\n")
	}
	return lines
}

func TestDeltasRebuildEveryContentAloneAndJoined(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		first := strings.Join(numberedLines(rng.IntN(30)), "")
		base, joined := first, DeltaOf(first, first)
		for range 10 {
			content := mutate(rng, base)
			delta := DeltaOf(base, content)
			joined = delta.Over(joined)
			alone, fitsAlone := delta.Apply(base, delta.Literal(content), len(content))
			together, fits := joined.Apply(first, joined.Literal(content), len(content))
			if !fitsAlone || !fits || alone != content || together != content {
				t.Fatalf("seed %d: %v and %v give %q and %q, want %q", seed, delta, joined, alone, together, content)
			}
			base = content
		}
	}
}

func TestChangesFarApartCostOnlyTheirLines(t *testing.T) {
	lines := numberedLines(5000)
	changed := slices.Concat([]string{"status: done\n"}, lines[2:5000], []string{"a new line\n"}, lines[5000:], []string{"the end\n"})
	if cost := DeltaOf(strings.Join(lines, ""), strings.Join(changed, "")).Cost(); cost > 200 {
		t.Errorf("they cost %d bytes", cost)
	}
}

func TestADeltaThatDoesNotFitIsRefused(t *testing.T) {
	for _, delta := range []Delta{nil, {{0, 3}}, {{2, 4}}, {{New, 4}}, {{-2, 4}}, {{0, -4}}, {{0, 4}, {0, 1}}, {{1 << 62, 1 << 62}}} {
		if content, fits := delta.Apply("base", "new", 4); fits {
			t.Errorf("%v gives %q", delta, content)
		}
	}
}
