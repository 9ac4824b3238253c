package lean_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline/internal/serve/lean"
)

func document(content string) gate.Document {
	return gate.Document{Entry: gate.Entry{Path: "a", Version: 7}, Content: []byte(content)}
}

func expectFits[T any](t *testing.T, answer T) {
	t.Helper()
	if data, _ := jsontext.Marshal(answer); len(data) > limits.LeanAnswer+500 {
		t.Errorf("the answer has %d bytes", len(data))
	}
}

func TestReadingOnGivesEveryByteOnce(t *testing.T) {
	for name, text := range map[string]string{
		"lines":           strings.Repeat("one line\n", 5000),
		"CRLF":            "\uFEFF" + strings.Repeat("שורה 行\r\n", 5000) + "open",
		"one line":        strings.Repeat("👩‍🔬é", 9000),
		"a long one amid": "a\n" + strings.Repeat("語", 20_000) + "\n\nb\n",
		"CRLF at the cap": strings.Repeat("x", limits.LeanAnswer-2) + "\r\nb",
		"escapes":         strings.Repeat("\x1b\"\u2028", 9000),
	} {
		var all strings.Builder
		for from := (api.Position{}); ; {
			d, err := lean.Read(document(text), api.Range{Position: from})
			testkit.OK(t, err)
			expectFits(t, d)
			if part := *d.Content; d.Version != 0 || d.PartialVersion != 7 || part == "" || !utf8.ValidString(part) || strings.HasSuffix(part, "\r") {
				t.Fatalf("%s from %v: got %.200v", name, from, d)
			}
			all.WriteString(*d.Content)
			if from = d.Next.Position; d.Next.Version == 0 {
				break
			}
		}
		if all.String() != text || !lean.IsLong([]byte(text)) {
			t.Errorf("%s: read %d bytes of %d", name, all.Len(), len(text))
		}
	}
}

func TestRanges(t *testing.T) {
	const text = "a\r\nbé\n\nd"
	for _, c := range []struct {
		line, column, lines int
		want                string
	}{
		{0, 0, 0, text}, {1, 1, 99, text}, {-99, 0, 0, text}, {2, 0, 2, "bé\n\n"}, {-1, 0, 0, "d"}, {2, 2, 1, "é\n"},
		{5, 0, 0, "refused"}, {2, 4, 0, "refused"}, {1, 0, -1, "refused"},
	} {
		d, err := lean.Read(document(text), api.Range{Position: api.Position{Line: c.line, Column: c.column}, Lines: c.lines})
		if errors.Is(err, gate.ErrInvalid) != (c.want == "refused") || err == nil && (*d.Content != c.want || (d.Version == 7) != (c.want == text)) {
			t.Errorf("%v: got %+v, %v", c, d, err)
		}
	}
	if d, err := lean.Read(document(""), api.Range{Lines: 1}); err != nil || d.Version != 7 || *d.Content != "" {
		t.Errorf("an empty document: got %+v, %v", d, err)
	}
}

func TestBinaryIsOnlyDescribed(t *testing.T) {
	pngOf := func(width int) string {
		var data bytes.Buffer
		testkit.OK(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1))))
		return data.String()
	}
	webp, _ := base64.StdEncoding.DecodeString("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==")
	for content, want := range map[string]string{
		pngOf(limits.ImageSide): "image/png true", string(webp): "image/webp true",
		pngOf(limits.ImageSide + 1): "image/png false", pngOf(1)[:12]: "image/png false",
		"%PDF-\xff": "application/pdf false", "caf\xe9": "application/octet-stream false",
	} {
		d, err := lean.Read(document(content), api.Range{})
		if got := fmt.Sprint(d.Type, " ", d.IsImage); err != nil || got != want || d.Content != nil || d.IsImage != (d.Note == "") {
			t.Errorf("got %+v, %v; want %s", d, err, want)
		}
	}
}

func TestAWriteGivesItsVersionOnlyIfTheWriterKnowsTheContent(t *testing.T) {
	const diff = "--- version 1\n+++ version 2\n@@ -0,0 +1 @@\n+[cut: a line\n"
	for _, c := range []struct {
		operation     gate.Operation
		changes       string
		merged, known bool
	}{
		{gate.OpAppend, "", false, true}, {gate.OpAppend, diff, true, true}, {gate.OpDelete, "", true, true},
		{gate.OpAppend, "", true, false}, {gate.OpEdit, diff + "\n[cut: 9 more bytes]\n", true, false},
		{gate.OpAppend, "Binary contents differ", true, false}, {gate.OpRevert, "", false, false},
	} {
		doc := document("text")
		doc.Operation, doc.Merged = c.operation, c.merged
		if d := lean.Written(gate.Result{Document: doc, Changes: c.changes}); (d.Version == 7) != c.known || (d.PartialVersion == 7) == c.known || d.Content != nil {
			t.Errorf("%v: got %+v", c, d)
		}
	}
}

func TestSeveralDocumentsShareOneAnswer(t *testing.T) {
	half := document(strings.Repeat("x", limits.LeanAnswer/2))
	read := lean.ReadAll([]gate.Document{half, half, {}, document("small")}).Documents
	if read[0].Version != 7 || read[1].Content != nil || read[1].Version != 0 || read[2].Note == "" || *read[3].Content != "small" {
		t.Errorf("got %.300v", read)
	}
	many := lean.ReadAll(slices.Repeat([]gate.Document{half}, limits.CommitPaths))
	half.Merged = true
	commit := lean.Commit(slices.Repeat([]gate.Result{{Document: half, Changes: "--- " + strings.Repeat("x", 4000)}}, limits.CommitPaths))
	expectFits(t, many)
	expectFits(t, commit)
	if many.Omitted+len(many.Documents) != limits.CommitPaths || commit.Omitted+len(commit.Results) != limits.CommitPaths {
		t.Errorf("%d and %d are said to be omitted", many.Omitted, commit.Omitted)
	}
}

func TestGlob(t *testing.T) {
	paths := []string{"a.md", "b.go", "x/a.md", "x/y/c.go", "x/e\u0301.md", "[1],"}
	for glob, want := range map[string]string{
		"*.go": "b.go x/y/c.go", "x/*": "x/a.md x/e\u0301.md", "x/**/*.go": "x/y/c.go", "**/a.md": "a.md x/a.md", "x/y/**": "x/y/c.go",
		"{a,b}.??": "a.md b.go x/a.md", "[!a-b].go": "x/y/c.go", "é.md": "x/e\u0301.md", `\[1],`: "[1],", "md": "",
		"./*.md": "a.md", "/x/a.md": "x/a.md", "y/*.go": "",
	} {
		match, err := lean.Glob("", glob)
		testkit.OK(t, err)
		if got := strings.Join(slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !match(path) }), " "); got != want {
			t.Errorf("%s: got %q, want %q", glob, got, want)
		}
	}
	for _, glob := range []string{"[a", "{a,b", "[z-a]", strings.Repeat("*", limits.Pattern+1)} {
		if _, err := lean.Glob("", glob); !errors.Is(err, gate.ErrInvalid) {
			t.Errorf("%s: got %v", glob, err)
		}
	}
}

func TestASearchThatIsAlwaysLateStillGetsToTheEnd(t *testing.T) {
	long := strings.Repeat("語", 500) + "b" + strings.Repeat("語", 500)
	var matches []api.Match
	for after := "a:0"; after != ""; {
		cursor, err := lean.ParseCursor(after)
		testkit.OK(t, err)
		search, err := lean.NewSearch(api.Pattern{Text: `^B$|語b`, Regex: true, IgnoreCase: true}, 0, func() bool { return true })
		testkit.OK(t, err)
		search.Scan("a", "\uFEFFb\r\nab\r\n"+long, cursor.Line)
		found := search.Found()
		if matches, after = append(matches, found.Matches...), found.Next; (after != "") != strings.Contains(found.Note, "time ran out") {
			t.Errorf("got %+v", found)
		}
	}
	if len(matches) != 2 || matches[0] != (api.Match{Path: "a", Line: 1, Text: "b"}) || matches[1].Line != 3 {
		t.Fatalf("got %+v", matches)
	}
	if m := matches[1]; !strings.Contains(m.Text, "語b語") || len(m.Text) > limits.MatchText || !strings.HasPrefix(string([]rune(long)[m.Column-1:]), m.Text) {
		t.Errorf("got %+v", m)
	}
}
