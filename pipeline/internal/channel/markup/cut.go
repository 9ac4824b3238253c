package markup

import (
	"regexp"
	"sort"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// cutter cuts a document into a dialect's messages.
type cutter struct {
	dialect Dialect
	doc     *document
	// write, if it is set, writes a range in the only form that a message has. The dialect then gives only the limit.
	write func(start, end int) string
}

func (c cutter) pieces() (pieces []Piece) {
	for start := 0; start < len(c.doc.text); {
		if c.doc.text[start] == '\n' {
			start++
			continue
		}
		piece, end := c.next(start)
		if piece.Plain != "" {
			pieces = append(pieces, piece)
		}
		start = end
	}
	return pieces
}

// next returns the message that begins at start, and where it ends. It looks again if a cut does not fit, since less
// text can need more markup.
func (c cutter) next(start int) (Piece, int) {
	for limit := start + c.dialect.fitting(c.doc.text[start:]); ; {
		end := c.cut(start, c.furthestEnd(start, limit))
		if piece, fits := c.piece(start, end); fits {
			return piece, end
		}
		limit = c.runeStart(end - 1)
	}
}

// furthestEnd returns how far, up to limit, a message can reach once its markup is counted.
func (c cutter) furthestEnd(start, limit int) int {
	if c.fits(start, limit) {
		return limit
	}
	tooLong := sort.Search(limit-start, func(length int) bool { return !c.fits(start, c.runeStart(start+length)) })
	return c.runeStart(start + tooLong - 1)
}

// cut returns the best place to end a message that could reach to end. It moves out of whatever a message can hold
// whole, and cuts a longer block at the end of a line.
func (c cutter) cut(start, end int) int {
	if end == len(c.doc.text) {
		return end
	}
	cut := start + bestCut(c.doc.text[start:], end-start)
	for _, s := range []style{table, codeBlock, link, address, code} {
		for _, torn := range c.doc.overlapping(s, cut, cut) {
			lineEnd := strings.LastIndexByte(c.doc.text[start:cut], '\n')
			switch {
			case torn.end <= end:
				return torn.end
			case torn.start > start && c.fits(torn.start, torn.end):
				return c.withMarker(start, torn.start)
			case s <= codeBlock && lineEnd > 0:
				return start + lineEnd
			}
		}
	}
	return cut
}

func (c cutter) runeStart(i int) int {
	for i < len(c.doc.text) && !utf8.RuneStart(c.doc.text[i]) {
		i--
	}
	return i
}

func (c cutter) fits(start, end int) bool {
	_, fits := c.piece(start, end)
	return fits
}

// piece makes a message of a range of the document, and reports whether both of its forms fit.
func (c cutter) piece(start, end int) (Piece, bool) {
	d := c.dialect
	if d.fitting(c.doc.text[start:end]) < end-start {
		return Piece{}, false
	}
	text := strings.TrimRightFunc(c.doc.text[start:end], unicode.IsSpace)
	end = start + len(text)
	if c.write != nil {
		return c.written(start, end)
	}
	if d.Syntax == nil {
		return Piece{Plain: d.escape(text)}, true
	}
	rich := message{d.Syntax, c.doc, start, end}.markup(table, start, end)
	if strings.TrimSpace(rich) == "" || rich == d.Syntax.Escape(text) || !d.Syntax.AlwaysOn && rich == d.Syntax.Prose(text) {
		rich = ""
	}
	piece := Piece{Rich: rich, Plain: d.escape(text)}
	if d.Syntax.MaxTags > 0 {
		return piece, strings.Count(rich, "</") <= d.Syntax.MaxTags
	}
	return piece, len(utf16.Encode([]rune(rich))) <= d.limit()
}

// written is [cutter.piece] with write. One character always fits, if need be without its markup, so that the cutting ends.
func (c cutter) written(start, end int) (Piece, bool) {
	text := c.write(start, end)
	if length(text) > c.dialect.limit() && utf8.RuneCountInString(c.doc.text[start:end]) == 1 {
		text = c.doc.text[start:end]
	}
	return Piece{Plain: text}, length(text) <= c.dialect.limit()
}

// bareMarker matches the start of a line that has no words yet.
var bareMarker = regexp.MustCompile(`^[\s>]*([-+*•]|\d+[.)]|#+)?\s*$`)

// withMarker moves a part's end to before the marker of a list's item, if it would leave that by itself.
func (c cutter) withMarker(start, cut int) int {
	lineEnd := strings.LastIndexByte(c.doc.text[start:cut], '\n')
	if c.write != nil && lineEnd > 0 && bareMarker.MatchString(c.doc.text[start+lineEnd:cut]) {
		return start + lineEnd
	}
	return cut
}
