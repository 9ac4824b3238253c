package markup_test

import (
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/turngate/turngate/pipeline/internal/channel/markup"
	"github.com/turngate/turngate/pipeline/internal/channel/slack"
)

// fragments are what random Markdown is made of. Its words are letters of payload, which no markup consumes.
var fragments = []string{
	"ж", "ж", "字", "ж ж ж", " ", " ", "\n", "\n", "\n\n", "\r\n", "\t", "\n\t", "    ", "*", "**", "_", "__", "~", "~~", "`", "```", "\n```go\n",
	"\n```\n", "\n> ", "> ", "\n- ", "- ", "\n1. ", "\n  - [x] ", "\n# ", "\n---\n", "|", "\n|ж|ж|\n|-|-|\n", "<br>", "[", "]", "![", "(", ")",
	"](https://e.com/ж)", "](!channel)", "](tg://user?id=1)", "[ж](http://e.com 'ж')", "[r]", "\n\n[r]: http://e.com/ж\n", " https://e.com/a_b",
	"<!channel>", "<@U1>", "<#C1>", "<", ">", "&", "&lt;", "&#10;", "\\", "😀", "\u200d", "\"", `C:\`,
}

const payload = "ж字"

// addRandomMarkdown seeds a fuzz test with texts, each with a number below extras to add to the size.
func addRandomMarkdown(f *testing.F, extras uint) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		var markdown strings.Builder
		for range random.IntN(80) {
			markdown.WriteString(fragments[random.IntN(len(fragments))])
		}
		f.Add(markdown.String(), uint8(random.UintN(extras)))
	}
}

func FuzzRender(f *testing.F) {
	addRandomMarkdown(f, 256)
	f.Fuzz(func(t *testing.T, markdown string, extra uint8) {
		for name, d := range dialects {
			d.Limit = 30 + int(extra)
			pieces := d.Render(markdown)
			if len(pieces) == 0 && strings.TrimSpace(markdown) != "" {
				t.Errorf("%s shows nothing of %q", name, markdown)
			}
			var plain string
			for _, piece := range pieces {
				plain += piece.Plain
				if fault := pieceFault(name, d.Limit, piece); fault != "" {
					t.Errorf("%s: %s in %q of %q", name, fault, piece, markdown)
				}
			}
			if countPayload(plain) < countPayload(markdown) && strings.Count(markdown, "]:") == 0 {
				t.Errorf("%s loses letters of %q: %q", name, markdown, pieces)
			}
		}
	})
}

func countPayload(text string) (count int) {
	for _, letter := range payload {
		count += strings.Count(text, string(letter))
	}
	return count
}

var (
	htmlTag   = regexp.MustCompile(`<[^>]*>`)
	slackLink = regexp.MustCompile(`<(?i:https?://|mailto:|tel:)[^<>|\s]+\|[^<>\n]+>`)
)

// pieceFault says what is wrong with a piece, if anything is.
func pieceFault(service string, limit int, piece markup.Piece) string {
	counted := piece.Rich
	if service == "Telegram" {
		counted = html.UnescapeString(htmlTag.ReplaceAllString(piece.Rich, ""))
	}
	switch {
	case strings.TrimSpace(piece.Plain) == "" || !utf8.ValidString(piece.Plain) || !utf8.ValidString(piece.Rich):
		return "blank or broken text"
	case len(utf16.Encode([]rune(piece.Plain))) > limit || len(utf16.Encode([]rune(counted))) > limit:
		return "too much text"
	case piece.Rich != "" && countPayload(piece.Rich) != countPayload(piece.Plain):
		return "forms that differ"
	case service == "Telegram":
		return htmlFault(piece.Rich)
	case service == "Slack" && strings.Contains(slackLink.ReplaceAllString(piece.Rich, "")+piece.Plain, "<"):
		return "a tag that is not a link"
	case strings.Count(piece.Rich, "```")%2 != 0:
		return "an open fence"
	}
	return ""
}

// htmlFault says how HTML breaks Telegram's rules, if it does.
func htmlFault(rich string) string {
	mayHold := map[string][]string{
		"":           {"pre", "blockquote", "a", "code", "b", "i", "s"},
		"blockquote": {"a", "code", "b", "i", "s"},
		"pre":        {"code"},
		"a":          {"b", "i", "s"},
		"b":          {"i", "s"},
		"i":          {"s"},
	}
	printable := regexp.MustCompile(`\pC`).ReplaceAllString(rich, "") // XML refuses control characters.
	decoder, open := xml.NewDecoder(strings.NewReader(printable)), []string{""}
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return ""
		} else if err != nil {
			return err.Error()
		}
		switch token := token.(type) {
		case xml.StartElement:
			tag := token.Name.Local
			if !slices.Contains(mayHold[open[len(open)-1]], tag) || tag == "a" && !strings.HasPrefix(strings.ToLower(token.Attr[0].Value), "http") {
				return "a forbidden " + tag
			}
			open = append(open, tag)
		case xml.EndElement:
			open = open[:len(open)-1]
		}
	}
}

// pathological returns texts of about size bytes that would take a careless renderer quadratic time or memory.
func pathological(size int) map[string]string {
	fill := func(unit string) string { return strings.Repeat(unit, size/2/len(unit)) }
	texts := map[string]string{
		"nested styles":   fill("*a **a ") + fill(" a** a*"),
		"nested images":   fill("![a") + fill("](b)"),
		"one run":         fill("*") + "a" + fill("*"),
		"short rows":      fill("|a") + "\n" + strings.Repeat("|-", size/4) + "\n" + fill("a\n"),
		"long heading":    "|" + fill("a") + "|\n|-|\n" + fill("|b|\n"),
		"escaped pipes":   "|a|\n|-|\n" + fill("|`\\|`|\n"),
		"long reference":  "[a]: http://e.com/" + fill("a") + "\n\n" + fill("[a]\n\n"),
		"linked tables":   "[a]: http://e.com/" + fill("a") + "\n\n" + fill("|[a]|\n|-|\n\n"),
		"open code":       fill("`a ``b ")[:2000] + fill("a\n"),
		"long code":       "```\n" + fill("a\n") + fill("b"),
		"blank in a list": fill("- ") + "a" + fill("\n"),
	}
	for _, unit := range []string{
		">", "> a\n", ">\n\n", "- ", "- a\n", "1. ", "[", "[a](", "[a](<b", "[]( \"", "*a_ ", "**a** ", "a**b c* ", "`a``", "~", "<a", "<a:", "&#", "\\",
		"[a]: b\n", "[a]: b\n\n", "(www.a", "(a", "a@", " http://a.b/)", "a ", " ", "a\n", "**a** [b](http://e.com)\n\n", "\\*a\\* ", "|a|\n|-|\n\n",
		"|a|\n|-|\nb\n",
	} {
		texts[unit] = fill(unit) + fill(unit) + "a"
	}
	return texts
}

// BenchmarkPathologicalText shows whether time is linear, in which case both sizes have about the same speed.
func BenchmarkPathologicalText(b *testing.B) {
	for _, size := range []int{256 << 10, 1 << 20} {
		for name, text := range pathological(size) {
			b.Run(fmt.Sprintf("%q/%d", name, size), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					slack.Service.Markup.Render(text)
				}
			})
		}
	}
}
