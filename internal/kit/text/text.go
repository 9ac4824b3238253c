// Package text makes text from outside fit where it is stored or shown.
package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "…"

// Valid reports whether content is text, which is UTF-8 without NUL bytes.
func Valid(content string) bool {
	return utf8.ValidString(content) && !strings.Contains(content, "\x00")
}

// Clip shortens s to at most limit bytes, between characters, and marks the cut.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit-len(ellipsis)], "") + ellipsis
}

// Printable replaces the control characters that a terminal would obey. It
// keeps newlines and tabs.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// WithoutDirection drops the controls of direction, with which one cell of a row could turn the cells after it around.
func WithoutDirection(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, s)
}

// ClipAround is [Clip] for the part of s that is around an offset.
func ClipAround(s string, offset, limit int) string {
	start := min(offset-limit/3, len(s)-limit+len(ellipsis))
	if len(s) <= limit || start <= 0 {
		return Clip(s, limit)
	}
	return Clip(ellipsis+strings.ToValidUTF8(s[start:min(start+2*limit, len(s))], ""), limit)
}

// Line returns s as one printable line of at most limit bytes.
func Line(s string, limit int) string {
	return Clip(Printable(strings.Join(strings.Fields(s), " ")), limit)
}
