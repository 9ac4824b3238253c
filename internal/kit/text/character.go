package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// longestCharacter is the most bytes that count as one character. The longest emoji has 35.
const longestCharacter = 48

// CharacterStart returns the last place up to at where s can be cut without splitting what a reader takes for
// one character, such as a letter with its marks, a joined emoji or a flag. In doubt it goes back a little further.
func CharacterStart(s string, at int) int {
	for at > 0 && at < len(s) && !utf8.RuneStart(s[at]) {
		at--
	}
	for cut := at; cut > at-longestCharacter; {
		if cut == 0 || cut == len(s) || !joined(s[:cut], s[cut:]) {
			return cut
		}
		_, size := utf8.DecodeLastRuneInString(s[:cut])
		cut -= size
	}
	return at
}

// joined reports whether the end of one text and the start of the next belong to one character.
func joined(before, after string) bool {
	const joiner, flagHalfSize = '\u200D', 4
	last, size := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	if isFlagHalf(next) {
		halves := (len(before) - len(strings.TrimRightFunc(before, isFlagHalf))) / flagHalfSize
		return halves%2 == 1
	}
	return extends(next) || last == joiner || isVirama(before[len(before)-size:])
}

func isFlagHalf(r rune) bool { return unicode.Is(unicode.Regional_Indicator, r) }

// extends reports whether a rune adds to the character before it.
func extends(r rune) bool {
	const thaiAm, laoAm = '\u0E33', '\u0EB3'
	isSkinTone := r >= 0x1F3FB && r <= 0x1F3FF
	endsHangulSyllable := r >= 0x1160 && r <= 0x11FF
	return unicode.In(r, unicode.M, unicode.Cf, unicode.Other_Grapheme_Extend) || isSkinTone || endsHangulSyllable || r == thaiAm || r == laoAm
}

// isVirama reports whether a rune is the sign that joins two consonants in an Indic script.
func isVirama(r string) bool {
	const viramaClass = 9
	return norm.NFD.PropertiesString(r).CCC() == viramaClass
}
