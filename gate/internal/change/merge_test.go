package change

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const conflict = "(conflict)"

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct{ base, committed, proposed, want string }{
		"apart":                       {"a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"},
		"neighbours":                  {"a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"},
		"two appends":                 {"a\n", "a\nb\n", "a\nc\n", "a\nb\nc\n"},
		"appends to nothing":          {"", "b\n", "c\n", "b\nc\n"},
		"last line and an append":     {"a\n", "a\nb\n", "A\n", "A\nb\n"},
		"no last newline":             {"a", "a\nb", "a\nc", "a\nb\nc"},
		"one side adds the newline":   {"a\nb\nc", "a\nb\nc\n", "A\nb\nc", "A\nb\nc\n"},
		"CRLF and a mark":             {"\uFEFFa\r\nb", "\uFEFFa\r\nb\r\nc", "\uFEFFA\r\nb", "\uFEFFA\r\nb\r\nc"},
		"CRLF from one line":          {"a", "a\r\nb", "a\r\nc", "a\r\nb\r\nc"},
		"mixed endings":               {"a\r\nb\nc\r\n", "A\r\nb\nc\r\n", "a\r\nb\nC\r\n", "A\r\nb\nC\r\n"},
		"no change":                   {"a\n", "b\n", "a\n", "b\n"},
		"same line":                   {"a\n", "b\n", "c\n", conflict},
		"two raised one counter":      {"n: 1\n", "n: 2\n", "n: 2\n", conflict},
		"edit of a deleted line":      {"a\nb\nc\n", "a\nc\n", "a\nB\nc\n", conflict},
		"two inserts at one place":    {"a\nb\n", "a\nx\nb\n", "a\ny\nb\n", conflict},
		"which of the repeated lines": {"a\nx\nx\nx\nx\nb\n", "a\nx\nx\nx\nb\n", "a\ny\nx\nx\nx\nb\n", conflict},
		"one line between":            {"a\n\nb\n", "a\nx\n\ny\n\nb\n", "a\n\nB\nC\n", "a\nx\n\ny\n\nB\nC\n"},
		"an append to removed lines":  {"a\nb\n", "a\n", "a\nb\n  c\n", conflict},
		"revert of a reverted change": {"a\nb\n", "a\n", "a\n", conflict},
		"revert of the newest bytes":  {"\x00b", "\x00b", "\x00a", "\x00a"},
		"two set one last line":       {"a\nb\n", "a\nc\n", "a\nb\nc\n", conflict},
		"binary":                      {"a\n\x00\nb\n", "A\n\x00\nb\n", "a\n\x00\nB\n", conflict},
	} {
		got, err := Merge(c.base, c.committed, c.proposed)
		if errors.Is(err, ErrOverlap) {
			got = conflict
		}
		if got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestAppendsMergeUnlessTheyShareAnEntry(t *testing.T) {
	for _, c := range []struct {
		first, second string
		merges        bool
	}{
		{"\nrequests\n", "\nnumpy\n", true},
		{"requests\n", "requests-mock\n", true},
		{"func a() {\n\treturn\n}\n", "func b() {\n\treturn\n}\n", true},
		{"def a\n  1\nend\n", "def b\n  1\nend\n", true},
		{"- id: 1\n  state: open\n", "- id: 2\n  state: open\n", true},
		{"{\n  \"id\": 1\n}\n", "{\n  \"id\": 2\n}\n", true},
		{"---\n```sh\nls\n```\n", "---\n```sh\npwd\n```\n", true},
		{"requests\n", "requests\n", false},
		{"requests\n", "requests", false},
		{"requests\n", "\nrequests \r\n", false},
		{"numpy\nrequests\n", "requests\npandas\n", false},
		{"requests\n", "requests\n  # for the client\n", false},
		{"{\n  \"id\": 1\n}\n", "{\n  \"id\": 2\n}\n{\n  \"id\": 1\n}\n", false},
		{"\n", "\n", false},
	} {
		for _, order := range [][2]string{{c.first, c.second}, {c.second, c.first}} {
			const base = "flask\n"
			got, err := Merge(base, base+order[0], base+order[1])
			if c.merges && got != base+order[0]+order[1] || !c.merges && !errors.Is(err, ErrOverlap) {
				t.Errorf("%q: got %q, %v", order, got, err)
			}
		}
	}
}

func TestLargeChangesMergeWithOneBetweenThem(t *testing.T) {
	base := numberedLines(1000)
	added := strings.Repeat("new\n\n", 400)
	grow := func(lines []string) string {
		return strings.Join(slices.Concat(lines[:100], []string{added}, lines[100:1500], lines[1900:]), "")
	}
	edited := slices.Clone(base)
	edited[800] = "edited\n"
	if got, err := Merge(strings.Join(base, ""), grow(base), strings.Join(edited, "")); got != grow(edited) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

// plan is what one side does to each line of a base. The last entry is for after the end.
type plan []struct {
	insert, replace string
	remove          bool
}

func randomPlan(random *rand.Rand, side string, lines int) plan {
	p := make(plan, lines+1)
	for range 1 + random.IntN(3) {
		switch i, text := random.IntN(lines), fmt.Sprintln(side, random.Int()); random.IntN(4) {
		case 0:
			p[i].insert += text
		case 1:
			p[i].replace, p[i].remove = text, true
		case 2:
			p[i].remove = true
		default:
			p[lines].insert += text
		}
	}
	return p
}

// carryOut is the naive merge, which knows what each side meant.
func carryOut(base []string, plans ...plan) (text string, bothTouch bool) {
	for i, line := range append(slices.Clone(base), "") {
		removals := 0
		for _, p := range plans {
			text += p[i].insert
		}
		for _, p := range plans {
			if p[i].remove {
				removals, line = removals+1, p[i].replace
			}
		}
		text, bothTouch = text+line, bothTouch || removals > 1
	}
	return text, bothTouch
}

func TestMergeNeverDropsAChange(t *testing.T) {
	random, merges := rand.New(rand.NewPCG(3, 4)), 0
	for range 10_000 {
		base := make([]string, 1+random.IntN(25))
		for i := range base {
			base[i] = fmt.Sprintln("line", i)
		}
		theirs, ours := randomPlan(random, "theirs", len(base)), randomPlan(random, "ours", len(base))
		committed, _ := carryOut(base, theirs)
		proposed, _ := carryOut(base, ours)
		want, bothTouch := carryOut(base, theirs, ours)
		got, err := Merge(strings.Join(base, ""), committed, proposed)
		if err != nil {
			continue
		}
		// Where one side removes the last line and appends, only the order of the appended lines is open.
		reordered := sameLines(got, want) && theirs[len(base)].insert != "" && ours[len(base)].insert != ""
		if merges++; bothTouch || got != want && !reordered {
			t.Fatalf("base %q\ncommitted %q\nproposed %q\ngot %q\nwant %q", base, committed, proposed, got, want)
		}
	}
	if merges < 3000 {
		t.Errorf("only %d were merged", merges)
	}
}

func sameLines(a, b string) bool {
	return slices.Equal(slices.Sorted(strings.Lines(a)), slices.Sorted(strings.Lines(b)))
}

// With few distinct lines a diff has many choices. Whichever it takes, each side's additions and removals must count.
func TestMergeKeepsTheCountOfRepeatedLines(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	line := func() string { return string(rune('a'+random.IntN(3))) + "\n" }
	vary := func(lines []string) string {
		at := random.IntN(len(lines))
		return strings.Join(slices.Replace(slices.Clone(lines), at, at+random.IntN(2), []string{line(), line()}[:random.IntN(3)]...), "")
	}
	for range 10_000 {
		lines := []string{line(), line(), line(), line(), line(), line(), line(), line()}
		base, committed, proposed := strings.Join(lines, ""), vary(lines), vary(lines)
		got, err := Merge(base, committed, proposed)
		if err == nil && !sameLines(got+base, committed+proposed) {
			t.Fatalf("base %q\ncommitted %q\nproposed %q\ngot %q", base, committed, proposed, got)
		}
	}
}

// Here each side replaces lines in place, so the right result is known even among repeated lines.
func TestMergeKeepsRepeatedLinesInPlace(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 20_000 {
		base := make([]string, 2+random.IntN(10))
		for i := range base {
			base[i] = []string{"free\n", "free\n", "free\n", "taken\n"}[random.IntN(4)]
		}
		theirs, ours := make(plan, len(base)+1), make(plan, len(base)+1)
		for n, p := range []plan{theirs, ours, theirs, ours, theirs}[:2+random.IntN(4)] {
			i := random.IntN(len(base))
			p[i].remove, p[i].replace = true, fmt.Sprintln("by", n)
		}
		committed, _ := carryOut(base, theirs)
		proposed, _ := carryOut(base, ours)
		want, bothTouch := carryOut(base, theirs, ours)
		if got, err := Merge(strings.Join(base, ""), committed, proposed); err == nil && (bothTouch || got != want) {
			t.Fatalf("base %q\ncommitted %q\nproposed %q\ngot %q", base, committed, proposed, got)
		}
	}
}

func TestAppendLines(t *testing.T) {
	for content, want := range map[string]string{"": "x\ny\n", "a": "a\nx\ny\n", "a\r\nb": "a\r\nb\r\nx\r\ny\r\n", "\uFEFF": "\uFEFFx\ny\n"} {
		if got := AppendLines(content, "x\ny"); got != want {
			t.Errorf("%q became %q", content, got)
		}
	}
}

func TestUndo(t *testing.T) {
	for name, c := range map[string]struct{ before, version, current, want string }{
		"an append":             {"a\n", "a\nb\n\n", "a\nb\n\nc\n\n", "a\nc\n\n"},
		"one that has grown":    {"a\n", "a\nb:\n", "a\nb:\n  c\n", ""},
		"the last line's going": {"a\nb\nc\n", "a\nb\n", "a\nb\ne\n", "a\nb\nc\ne\n"},
	} {
		if got, err := Undo(c.version, c.current, c.before); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAMergeThatReachesTheComparisonsLimitSaysSo(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	base, shuffled := strings.Join(randomLines(random, 50_000, 20), ""), strings.Join(randomLines(random, 50_000, 20), "")
	if _, err := Merge(base, shuffled, base[:5000]+"new\n"+base[5000:]); !errors.Is(err, ErrOverlap) || !strings.Contains(err.Error(), "its limit") {
		t.Errorf("got %v", err)
	}
}

func randomLines(random *rand.Rand, count, distinct int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = string(rune('a'+random.IntN(distinct))) + "\n"
	}
	return lines
}
