package markup_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/turngate/turngate/pipeline/internal/channel"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

func textsOf(pieces []markup.Piece) (texts []string) {
	for _, piece := range pieces {
		texts = append(texts, piece.Plain)
	}
	return texts
}

func TestEachMarkdownPartIsValidByItself(t *testing.T) {
	for name, c := range map[string]struct {
		markdown string
		size     int
		want     []string
	}{
		"it fits":     {"# Hi\n\n* a_b [c][d]\n", 40, []string{"# Hi\n\n* a_b [c][d]\n"}},
		"a style":     {"**one two three *four five six* seven**", 26, []string{"**one two three *four***", "***five six* seven**"}},
		"a link":      {"Please have a look at [our new menu](http://e.com/m) now", 40, []string{"Please have a look at", "[our new menu](http://e.com/m) now"}},
		"an item":     {"Please have a look at:\n- [our new menu](http://e.com/m)", 40, []string{"Please have a look at:", "- [our new menu](http://e.com/m)"}},
		"too long":    {"[the menu of this whole week](http://e.com/menu)", 30, []string{"the menu of this whole week", "(http://e.com/menu)"}},
		"reference":   {"See [it][1] and then some more words.\n\n[1]: http://e.com/m", 34, []string{"See [it](http://e.com/m) and then", "some more words."}},
		"whole code":  {"Run these two lines:\n```sh\nmake\n\nmake test\n```\nDone.", 40, []string{"Run these two lines:", "```sh\nmake\n\nmake test\n```\nDone."}},
		"long code":   {"```go\nfirst(line)\n  second(line)\nthird(line)", 30, []string{"```go\nfirst(line)\n```", "```go\n  second(line)\n```", "```go\nthird(line)\n```"}},
		"long table":  {"|a|b|\n|-|-|\n|one|two|\n|three|four|\n|five|six|", 36, []string{"|a|b|\n|-|-|\n|one|two|\n|three|four|", "|a|b|\n|-|-|\n|five|six|"}},
		"short row":   {"Some words come first.\n\n|a|b|\n|-|-|\n|one|", 30, []string{"Some words come first.", "|a|b|\n|-|-|\n|one|"}},
		"a quote":     {"> **one two three\n> four five** six seven eight", 22, []string{"> **one two three**", "> **four five** six", "> seven eight"}},
		"deep list":   {"- one two three\n    - four five\n    - six\n- seven", 22, []string{"- one two three", "- four five", "- six\n- seven"}},
		"item's code": {"1. Do:\n   ```\n   first(line)\n     second(line)\n   ```", 34, []string{"1. Do:", "```\nfirst(line)\n  second(line)\n```"}},
		"a sign":      {"one two three fours - five six", 20, []string{"one two three fours", `\- five six`}},
		"emoji":       {strings.Repeat("😀", 11), 20, []string{strings.Repeat("😀", 10), "😀"}},
	} {
		if got := textsOf(markup.MarkdownParts(c.markdown, c.size)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestPlainPartsHaveNoMarkup(t *testing.T) {
	got := textsOf(markup.PlainParts("# Today\n\n**Soup** & _bread_, see [the menu](http://e.com/m)", 32))
	if want := []string{"Today\n\nSoup & bread, see", "the menu (http://e.com/m)"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzParts(f *testing.F) {
	addRandomMarkdown(f, 100)
	f.Fuzz(func(t *testing.T, markdown string, extra uint8) {
		size := 20 + int(extra)
		for name, cut := range map[string]func(string, int) []markup.Piece{"plain": markup.PlainParts, "markdown": markup.MarkdownParts} {
			parts := textsOf(cut(markdown, size))
			for _, part := range parts {
				if strings.TrimSpace(part) == "" || channel.Length(part) > size || utf8.ValidString(markdown) && !utf8.ValidString(part) {
					t.Errorf("%s: %q of %q is blank, broken or longer than %d", name, part, markdown, size)
				}
			}
			if countPayload(strings.Join(parts, "")) < countPayload(strings.Join(textsOf(cut(markdown, 1<<20)), "")) && !strings.Contains(markdown, "]:") {
				t.Errorf("%s at size %d loses letters of %q: %q", name, size, markdown, parts)
			}
		}
	})
}
