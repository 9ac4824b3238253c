package markup

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// breaks are where a reader expects a message to end, the best first.
var breaks = [][]string{{"\n\n", "\r\n\r\n"}, {"\n"}, {". ", "! ", "? ", "。", "！", "？", "। ", "؟ "}, {" ", "\t", "，", "、"}}

// split cuts text into messages that fit. It drops only white space between them.
func (d Dialect) split(text string) (pieces []string) {
	for text != "" {
		end := d.fitting(text)
		if end < len(text) {
			end = bestCut(text, end)
		}
		if piece := strings.TrimRightFunc(strings.TrimLeft(text[:end], "\r\n"), unicode.IsSpace); piece != "" {
			pieces = append(pieces, piece)
		}
		text = text[end:]
	}
	return pieces
}

// fitting returns how many bytes of text fit in one message.
func (d Dialect) fitting(text string) int {
	length := 0
	for i, r := range text {
		if length += max(utf16.RuneLen(r), len(d.Escaping[r])); length > d.limit() {
			return i
		}
	}
	return len(text)
}

// bestCut returns the best break in the second half of text[:end].
func bestCut(text string, end int) int {
	for _, marks := range breaks {
		cut := 0
		for _, mark := range marks {
			if i := strings.LastIndex(text[:end], mark); i >= end/2 {
				cut = max(cut, i+len(mark))
			}
		}
		if cut > 0 {
			return cut
		}
	}
	for cut := end; cut > end/2; {
		before, size := utf8.DecodeLastRuneInString(text[:cut])
		if after, _ := utf8.DecodeRuneInString(text[cut:]); !joined(before, after) {
			return cut
		}
		cut -= size
	}
	return end
}

// joined reports whether two runes belong together, as an accent or an emoji's parts do.
func joined(before, after rune) bool {
	const joiner = '\u200d'
	return before == joiner || after == joiner || unicode.In(after, unicode.M, unicode.Sk)
}

// escape applies the service's escaping.
func (d Dialect) escape(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if replacement, ok := d.Escaping[r]; ok {
			escaped.WriteString(replacement)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
