package markup_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

// Well-formed Markdown is made of these. A W stands for some words, and an I for some inlines.
var (
	inlineShapes = []string{"W", "W.", "W,", "**W**", "*W*", "_W_", "***W***", "~~W~~", "**W *W* W**", "`W`", "**`W`**", "[w](http://e.com/a)", "[**w**][r]", "**W [w](http://e.com/b) W**"}
	blockShapes  = []string{
		"I", "I\nI", "## W", "> I\n> I", "> **W\n> W**", "- I\n- I", "1. I\n   - I\n     - I\n     - I\n2. I", "- I\n\n  I\n\n      W\n      W",
		"```go\nW\n\n  W\nW\nW\nW\n```", "~~~\nW\nW\n~~~", "1. W\n   ```\n   W\n     W\n   W\n   W\n   ```", "> ```\n> W\n> W\n> W\n> W\n> ```",
		"> - I\n>   - I\n>     - I\n>     - I", "| | |\n|-|-|\n" + strings.Repeat("|w|**w**|\n", 12) + "|w|w|",
	}
)

func randomMarkdown(random *rand.Rand) string {
	var blocks []string
	for range 1 + random.IntN(5) {
		blocks = append(blocks, blockShapes[random.IntN(len(blockShapes))], "w")
	}
	expand := func(markdown, sign string, most int, one func() string) string {
		return regexp.MustCompile(sign).ReplaceAllStringFunc(markdown, func(string) string {
			some := []string{one()}
			for range random.IntN(most) {
				some = append(some, one())
			}
			return strings.Join(some, " ")
		})
	}
	markdown := strings.Join(blocks, "\n\n") + "\n\n[r]: http://e.com/r"
	markdown = expand(markdown, "I", 5, func() string { return inlineShapes[random.IntN(len(inlineShapes))] })
	markdown = expand(markdown, "W", 8, func() string { return "w" })
	return expand(markdown, "w", 1, func() string { return fmt.Sprint("w", random.IntN(1000)) })
}

// meaningOf returns each word as a standard parser shows it, with its styles. A sign that it shows is a word too.
func meaningOf(markdown string) (words []string) {
	source := []byte(markdown)
	var visit func(node ast.Node, styles string)
	visit = func(node ast.Node, styles string) {
		var shown []byte
		switch node := node.(type) {
		case *ast.Text:
			shown = node.Value(source)
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			shown, styles = node.Lines().Value(source), styles+" code"
		case *ast.Emphasis:
			styles += fmt.Sprint(" emphasis", node.Level)
		case *ast.Link:
			styles += " " + string(node.Destination)
		case *ast.List, *ast.ListItem, *ast.Paragraph, *ast.TextBlock, *ast.Heading: // A part may begin inside these.
		default:
			styles += " " + node.Kind().String()
		}
		for word := range strings.FieldsSeq(string(shown)) {
			if word = strings.TrimRight(word, ".,"); word != "" {
				words = append(words, word+styles)
			}
		}
		for child := node.FirstChild(); child != nil; child = child.NextSibling() {
			visit(child, styles)
		}
	}
	visit(goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough)).Parser().Parse(text.NewReader(source)), "")
	return words
}

func TestMarkdownPartsShowEachWordAsTheWholeDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 300 {
		markdown, size := randomMarkdown(random), 70+random.IntN(100)
		parts, want := textsOf(markup.MarkdownParts(markdown, size)), meaningOf(markdown)
		for i, part := range parts {
			got := meaningOf(part)
			if len(got) > len(want) || !slices.Equal(got, want[:len(got)]) {
				t.Errorf("at size %d, %q after %q shows as %q, want %q", size, part, parts[max(i-1, 0)], got, want[:min(len(got), len(want))])
				want = nil
				break
			}
			want = want[len(got):]
		}
		if len(want) > 0 {
			t.Errorf("%q lack %q", parts, want)
		}
	}
}
