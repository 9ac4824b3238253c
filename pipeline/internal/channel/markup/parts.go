package markup

import (
	"strings"
	"unicode/utf16"
)

// PlainParts converts Markdown to plain text, and cuts it into parts of up to size UTF-16 units.
func PlainParts(markdown string, size int) []Piece {
	return Dialect{Limit: size}.Render(markdown)
}

// MarkdownParts cuts Markdown into parts of up to size UTF-16 units, each of which is valid by itself. It is in Plain.
// The parts keep the model's own markup, and a text that fits in one is not changed at all.
func MarkdownParts(markdown string, size int) []Piece {
	d := Dialect{Limit: size}
	if d.fitting(markdown) == len(markdown) && strings.TrimSpace(markdown) != "" {
		return []Piece{{Plain: markdown}}
	}
	source, ok := outline(markdown, size)
	if !ok {
		return d.Verbatim(markdown)
	}
	return cutter{dialect: d, doc: &source.document, write: source.write}.pieces()
}

// TextParts cuts text into parts of up to size UTF-16 units, and converts nothing.
func TextParts(text string, size int) []Piece { return Dialect{Limit: size}.Verbatim(text) }

func length(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}
