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

// Line returns s as one printable line of at most limit bytes.
func Line(s string, limit int) string {
	return Clip(Printable(strings.Join(strings.Fields(s), " ")), limit)
}
