package lean

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

// excerpt is as much of a range as one answer holds.
type excerpt struct {
	text string
	line int
	// next is zero at the end of the text.
	next api.Position
}

func excerptOf(text string, r api.Range) (excerpt, error) {
	total := countLines(text)
	if r.Line < 0 {
		r.Line = max(total+1+r.Line, 1)
	}
	r.Line = max(r.Line, 1)
	if r.Line > max(total, 1) || r.Lines < 0 || r.Column < 0 {
		return excerpt{}, fmt.Errorf("%w: the text has %d lines; ask for some of those, with no negative lines or column", gate.ErrInvalid, total)
	}
	start := len(firstLines(text, r.Line-1))
	skipped, ok := columnOffset(firstLines(text[start:], 1), r.Column)
	if !ok {
		return excerpt{}, fmt.Errorf("%w: line %d has no column %d; leave the column out", gate.ErrInvalid, r.Line, r.Column)
	}
	start += skipped
	wanted := text[start:]
	if r.Lines > 0 {
		wanted = firstLines(wanted, r.Lines)
	}
	e := excerpt{text: capped(wanted), line: r.Line}
	if end := start + len(e.text); end < len(text) {
		e.next = positionAfter(text[:end])
	}
	return e, nil
}

func countLines(text string) (lines int) {
	for range strings.Lines(text) {
		lines++
	}
	return lines
}

func firstLines(text string, lines int) string {
	end := 0
	for line := range strings.Lines(text) {
		if lines--; lines < 0 {
			break
		}
		end += len(line)
	}
	return text[:end]
}

func columnOffset(line string, column int) (offset int, ok bool) {
	for offset := range line {
		if column--; column <= 0 {
			return offset, true
		}
	}
	return 0, line == "" && column <= 1
}

func positionAfter(text string) api.Position {
	p := api.Position{Line: strings.Count(text, "\n") + 1}
	if open := text[strings.LastIndexByte(text, '\n')+1:]; open != "" {
		p.Column = utf8.RuneCountInString(open) + 1
	}
	return p
}

// capped returns the whole lines that one answer holds. If not even the first fits, it cuts that between two characters.
func capped(text string) string {
	room := limits.LeanAnswer
	for i, r := range text {
		if room -= escapedSize(r); room >= 0 {
			continue
		}
		if end := strings.LastIndexByte(text[:i], '\n'); end >= 0 {
			return text[:end+1]
		}
		return strings.TrimSuffix(text[:i], "\r")
	}
	return text
}

// escapedSize returns the most bytes that a character takes in a JSON string.
func escapedSize(r rune) int {
	switch {
	case r == '"' || r == '\\' || r == '\n' || r == '\r' || r == '\t':
		return len(`\n`)
	case r < ' ' || r == '\u2028' || r == '\u2029':
		return len(`\u0000`)
	}
	return utf8.RuneLen(r)
}
