package change

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzPatchKeepsJSONValid(f *testing.F) {
	f.Add(`{"a":{"b":null}}`, "\uFEFF{\r\n\t\"a\": {\"b\": 1}\r\n}", `{"a":{"b":1},"c":[]}`)
	f.Add(`[{"op":"move","from":"/0","path":"/1/~0"},{"op":"test","path":"","value":null}]`, `[1,{}]`, ` [1, {}]`)
	f.Add(`[{"op":"copy","from":"","path":"/-"},{"op":"remove","path":"/0"}]`, `[null]`, `[null]`)
	f.Fuzz(func(t *testing.T, text, base, current string) {
		if got, err := patch(text, base, current); err == nil && !json.Valid([]byte(strings.TrimPrefix(got, "\uFEFF"))) {
			t.Errorf("got %q", got)
		}
	})
}

// A line that either side brought in survives.
func FuzzMergeLosesNoLine(f *testing.F) {
	f.Add("a\nb\nc\nd\n", "A\nb\nc\nd\n", "a\nb\nc\nD\n")
	f.Add("\uFEFFa\r\nb", "\uFEFFa\r\nb\r\nc", "\uFEFFa\r\nb\r\nd\r\n")
	f.Fuzz(func(t *testing.T, base, committed, proposed string) {
		merged, err := Merge(base, committed, proposed)
		if err != nil {
			return
		}
		for line := range strings.Lines(committed + "\n" + proposed) {
			if line = strings.Trim(line, "\uFEFF\r\n"); !strings.Contains(base, line) && !strings.Contains(merged, line) {
				t.Errorf("%q is not in %q", line, merged)
			}
		}
	})
}
