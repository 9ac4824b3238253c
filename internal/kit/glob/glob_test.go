package glob

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatEachSyntaxMatches(t *testing.T) {
	paths := []string{"a", "b", "z", "-", "]", "é", "a.md", "x/a.md", "x/y/a.md", "xa.md", "{a,b}"}
	for _, c := range []struct{ pattern, search, git string }{
		{"?", "a b z - ] é", "a b z - ] é"},
		{"{a,b}", "a b", "{a,b}"},
		{"x/**.md", "x/a.md x/y/a.md", "x/a.md"},
		{"x/**/a.md", "x/a.md x/y/a.md", "x/a.md x/y/a.md"},
		{"[]a-b-]", "a b - ]", "a b - ]"},
		{"[a-b-z]", "a b z -", "a b z -"},
		{"[![:alpha:]]", "- ] é", "- ] é"},
		{"x[!a]a.md", "", ""},
		{"x[+-9]a.md", "", ""},
		{"x[/]a.md", "", ""},
	} {
		for syntax, want := range map[Syntax]string{Search: c.search, Git: c.git} {
			expression, err := syntax.Compile(c.pattern)
			if err != nil {
				t.Fatal(err)
			}
			matched := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !expression.MatchString(path) })
			if got := strings.Join(matched, " "); got != want {
				t.Errorf("%s in syntax %d: got %q, want %q", c.pattern, syntax, got, want)
			}
		}
	}
}

func TestABrokenPatternIsToldItsFault(t *testing.T) {
	for pattern, want := range map[string]string{
		"[a": "[ is not closed", "[]": "[ is not closed", "{a,b": "{ is not closed",
		"[z-a]": "runs backwards", "[[:word:]]": "no class", `a\`: "escapes nothing",
	} {
		if _, err := Search.Compile(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pattern, err, want)
		}
	}
}
