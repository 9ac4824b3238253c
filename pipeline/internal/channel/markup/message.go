package markup

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// message is a range of a document, to be written in a service's syntax. A span that reaches beyond the range is
// written as far as it lies inside, which closes a style at a cut and opens it again in the next message.
type message struct {
	syntax     *Syntax
	doc        *document
	start, end int
}

// markup writes a part of the message with the style s and those that it may enclose.
func (m message) markup(s style, start, end int) string {
	if s == styleCount || start == end {
		return m.syntax.Prose(m.doc.text[start:end])
	}
	var markup strings.Builder
	for _, whole := range m.doc.overlapping(s, start, end) {
		from, to := max(start, whole.start), min(end, whole.end)
		markup.WriteString(m.markup(s+1, start, from))
		markup.WriteString(m.span(s, whole, from, to))
		start = to
	}
	return markup.String() + m.markup(s+1, start, end)
}

// span writes a span as far as it lies between start and end.
func (m message) span(s style, whole span, start, end int) string {
	var inner string
	switch text := m.doc.text[start:end]; s {
	case table:
		return m.markup(s+1, start, end)
	case codeBlock:
		return m.syntax.CodeBlock(m.syntax.Escape(text), whole.language)
	case quoteMark, strikeMark:
		return ""
	case link:
		return m.link(whole, start, end)
	case address:
		return m.syntax.Escape(text)
	case code:
		inner = m.syntax.Escape(text)
	default:
		inner = m.markup(s+1, start, end)
	}
	midWord := m.touchesWord(start, end)
	return insideSpace(inner, func(words string) string { return m.syntax.Enclose(styleOf[s], words, midWord) })
}

// link writes a link. One that is cut, unsafe or of no use to the service stays "label (URL)".
func (m message) link(whole span, start, end int) string {
	labelEnd := min(max(start, whole.labelEnd), end)
	label := m.markup(link+1, start, labelEnd)
	if start == whole.start && end == whole.end && safeURL.MatchString(whole.url) {
		if markup := m.syntax.Link(whole.url, label); markup != "" {
			return markup
		}
	}
	return label + m.syntax.Escape(m.doc.text[labelEnd:end])
}

// touchesWord reports whether a word or a URL stands right before or after a range, with no space between.
func (m message) touchesWord(start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(m.doc.text[m.start:start])
	first, _ := utf8.DecodeRuneInString(m.doc.text[start:end])
	last, _ := utf8.DecodeLastRuneInString(m.doc.text[start:end])
	after, _ := utf8.DecodeRuneInString(m.doc.text[end:m.end])
	afterURL := len(m.doc.overlapping(address, start-1, start)) > 0
	return (inWord(before) || afterURL) && !unicode.IsSpace(first) || inWord(after) && !unicode.IsSpace(last)
}

func inWord(r rune) bool { return unicode.In(r, unicode.L, unicode.N, unicode.Mc) }
