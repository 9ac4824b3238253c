package change

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAMissedEditShowsTheNearestPassage(t *testing.T) {
	filler := strings.Repeat("Water the beds in the evening.\n", 20)
	long := strings.Repeat("word ", 2000)
	for name, c := range map[string]struct {
		has, old string
		want     []string
	}{
		"curly quotes":   {"Don’t prop the “gate” open.", `Don't prop the "gate" open.`, []string{"only in quotation marks.", `"’" ("\u2019") where the old text has "'"`, `line 21, it reads "Don’t prop the “gate” open."`}},
		"straight":       {`say "hi"`, "say “hi”", []string{"only in quotation marks."}},
		"trailing":       {"one  \ntwo", "one\ntwo", []string{"only in spaces at the end of a line.", `has "  " where the old text has nothing`}},
		"last line":      {"one \ntwo", "one\n", []string{`it reads "one \n"`}},
		"too many":       {"one\ntwo", "one \n", []string{`it reads "one\n"`}},
		"tabs":           {"if x {\n\ty()\n}", "    y()\n}", []string{"only in indentation.", `it reads "\ty()\n}"`}},
		"no-break space": {"10\u00a0km", "10 km", []string{"special spaces", `"10\u00a0km"`}},
		"zero width":     {"sun\u200bhat", "sunhat", []string{"invisible characters", `"sun\u200bhat"`}},
		"two kinds":      {"Mon–Fri…", "Mon-Fri...", []string{"only in dashes and ellipses."}},
		"case":           {"North Gate", "north gate", []string{"upper and lower case"}},
		"accent":         {"the café", "the cafe", []string{"only in accents."}},
		"wrapped":        {"a long\nline", "a long line", []string{"line breaks"}},
		"spaces":         {"x  = 1", "x = 1", []string{"only in spaces."}},
		"a word":         {"Note: the hose is in the red shed, on the left.", "the hose is in the blue shed", []string{`has "red" where the old text has "blue"`, `"Note: the hose is in the red shed, on the left."`}},
		"far in":         {long + "it’s", long + "it's", []string{`word it’s"`}},
		"unlike":         {"one", "quartz jackdaws", []string{"nothing there is like it"}},
		"twice":          {"pick\npick", "pick", []string{"in line 21, line 22;", "replace_all"}},
	} {
		_, err := ApplyEdits(filler+c.has+"\n"+filler, []Edit{{Old: c.old}})
		for _, want := range c.want {
			if !errors.Is(err, ErrAnchor) || !strings.Contains(err.Error(), want) || len(err.Error()) > 2*passageShown {
				t.Errorf("%s: got %v, want %s", name, err, want)
			}
		}
	}
}

func FuzzAMissedEdit(f *testing.F) {
	f.Add("ﬁn… é\r\n 한글 ", "\n fin.. e")
	f.Fuzz(func(t *testing.T, content, old string) {
		edits := []Edit{{Old: old}}
		if CheckEdits(edits) != nil {
			return
		}
		if _, err := ApplyEdits(content, edits); (err == nil) != EditsFit(content, edits) || err != nil && !utf8.ValidString(err.Error()) {
			t.Errorf("got %v", err)
		}
	})
}

func TestALongTextIsFoundInARepetitiveOne(t *testing.T) {
	log := strings.Repeat("The quick brown fox jumps over the lazy dog.\n", 200_000)
	old := log[:45*50_000] + "end"
	for content, want := range map[string]int{log: -1, log + "end": 45 * 150_000, old: 0, "end": -1} {
		if got := indexOf(content, old); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestReplaceAll(t *testing.T) {
	for name, c := range map[string]struct {
		content, old, with, want string
		err                      error
	}{
		"each place":  {"a b a", "a", "aa", "aa b aa", nil},
		"overlapping": {"aaa", "aa", "b", "ba", nil},
		"each ending": {"a\nb a\r\nb", "a\nb", "x\ny", "x\ny x\r\ny", nil},
		"each form":   {"\u00e9 e\u0301", "\u00e9", "x", "x x", nil},
		"no place":    {"a", "b", "c", "", ErrAnchor},
		"too large":   {strings.Repeat("a", 400_000), "a", strings.Repeat("b", 400_000), "", ErrTooLarge},
	} {
		if got, err := ApplyEdits(c.content, []Edit{{Old: c.old, New: c.with, ReplaceAll: true}}); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %.80q, %v", name, got, err)
		}
	}
}

func TestAChangeOfLineEndingsMerges(t *testing.T) {
	for name, c := range map[string]struct{ base, x, y, want, cause string }{
		"to CRLF":        {base: "a\nb\nc\n", x: "a\r\nb\r\nc\r\n", y: "a\nb\nnew\nc\n", want: "a\r\nb\r\nnew\r\nc\r\n"},
		"to LF, edited":  {base: "a\r\nb\r\nc", x: "A\nb\nc", y: "a\r\nb\r\nC", want: "A\nb\nC"},
		"an append":      {base: "a\n", x: "a\r\n", y: "a\nb\n", want: "a\r\nb\r\n"},
		"mixed to LF":    {base: "a\r\nb\nc\r\n", x: "a\nb\nc\n", y: "a\r\nb\nC\r\n", want: "a\nb\nC\n"},
		"both convert":   {base: "a\nb\nc\n", x: "A\r\nb\r\nc\r\n", y: "a\r\nb\r\nC\r\n", want: "A\r\nb\r\nC\r\n"},
		"no conversion":  {base: "a\r\nb\nc\n", x: "b\nc\n", y: "a\r\nb\nc\nd\r\n", want: "b\nc\nd\r\n"},
		"the same line":  {base: "a\nb\n", x: "a\r\nB\r\n", y: "a\nX\n", cause: "line 2"},
		"opposite ways":  {base: "a\r\nb\n", x: "a\nb\n", y: "a\r\nb\r\n", cause: "CRLF, and the other to LF"},
		"only some ends": {base: "a\nb\nc\n", x: "a\r\nb\r\nc\n", y: "A\nb\nc\n", cause: "only the line endings"},
	} {
		for _, sides := range [][2]string{{c.x, c.y}, {c.y, c.x}} {
			got, err := Merge(c.base, sides[0], sides[1])
			if got != c.want || err != nil && (c.cause == "" || !strings.Contains(err.Error(), c.cause)) {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
		}
	}
}

func TestAPatchKeepsMixedLineEndings(t *testing.T) {
	const before = "{\r\n  \"a\": 1,\n  \"b\": 2\r\n}\n"
	for patch, want := range map[string]string{
		`{"a": 3}`: "{\r\n  \"a\": 3,\n  \"b\": 2\r\n}\n",
		`{"c": 3}`: "{\r\n  \"a\": 1,\n  \"b\": 2,\r\n  \"c\": 3\r\n}\n",
	} {
		p, _ := ParseMergePatch(patch)
		if got, err := p.Apply(before, before); got != want {
			t.Errorf("%s: got %q, %v", patch, got, err)
		}
	}
}

func TestALoneOperationIsNoMergePatch(t *testing.T) {
	for patch, lone := range map[string]bool{
		`{"op": "replace", "path": "/a", "value": 1}`:             true,
		`{"op": "Remove", "path": "a"}`:                           true,
		`{"op": "set", "path": "", "value": 1}`:                   true,
		`{"op": "add", "path": "/a", "value": 1, "why": "tests"}`: true,
		`{"op": "add"}`:                            false,
		`{"op": "deploy", "path": "/srv"}`:         false,
		`{"op": "copy", "path": "src", "to": "x"}`: false,
	} {
		if _, err := ParseMergePatch(patch); errors.Is(err, errLoneOperation) != lone {
			t.Errorf("%s: got %v", patch, err)
		}
	}
}

func TestBrokenJSONHasItsLine(t *testing.T) {
	_, patchErr := ParseJSONPatch("\n[\n{\"op\" 1}]")
	_, documentErr := Patch{merge: "{}"}.Apply("", "\uFEFF\n{\"é\": x}")
	for want, err := range map[string]error{
		"line 3, column 7": patchErr,
		"line 2, column 7": documentErr,
		`line 3, column 1 of the result, near "{\n\"a\": 1,\n}"`: KeepsJSON("a.json", "{}", "{\n\"a\": 1,\n}"),
		"twice in one object, at line 2":                         KeepsJSON("a.json", "{}", "{\"a\": 1,\n\"a\": 2}"),
		"line 3, column 2":                                       KeepsJSON("a.jsonl", "{}\n{}\n", "{}\n{}\n{x}\n"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
