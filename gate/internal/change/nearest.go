package change

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// passage is the bytes of a content from start up to end.
type passage struct {
	start, end int
	// lookalike says that it has the skeleton of the text that was looked for.
	lookalike bool
}

// nearest finds the passage that is most like old, unless none has half of it. Its time grows with the content alone.
func nearest(content, old string) (_ passage, found bool) {
	within, wanted := skeleton(content), skeleton(old)
	if wanted == "" {
		return passage{}, false
	}
	if at := indexOf(within, wanted); at >= 0 {
		p := fleshedOut(content, at, at+len(wanted))
		p.lookalike = true
		return p.withBlanksOf(content, old), true
	}
	from, to := densest(within, wanted)
	if from == to {
		return passage{}, false
	}
	return fleshedOut(content, from, to).inWholeLines(content), true
}

// skeleton returns a text without what is easily copied wrongly: blanks, case, accents, and the kinds of quote and dash.
func skeleton(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range bones(text) {
		out.WriteRune(r)
	}
	return out.String()
}

// bones yields each character of a text's skeleton, with the offset of the one that it stands for.
func bones(text string) iter.Seq2[int, rune] {
	return func(yield func(int, rune) bool) {
		for at, r := range text {
			if unicode.IsSpace(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Cf, unicode.M) {
				continue
			}
			var parts []byte
			if r >= utf8.RuneSelf {
				parts = norm.NFKD.PropertiesString(text[at:]).Decomposition()
			}
			if parts == nil && !yield(at, plain(r)) {
				return
			}
			for _, part := range string(parts) {
				if !unicode.In(part, unicode.M, unicode.Z) && !yield(at, plain(part)) {
					return
				}
			}
		}
	}
}

func plain(r rune) rune {
	switch {
	case r == '"' || r == '`' || r >= utf8.RuneSelf && (unicode.Is(unicode.Quotation_Mark, r) || r == 'ʼ' || r == '′'):
		return '\''
	case r >= utf8.RuneSelf && unicode.Is(unicode.Dash, r):
		return '-'
	}
	return unicode.ToLower(r)
}

// fleshedOut returns the passage of a content that a range of its skeleton stands for.
func fleshedOut(content string, from, to int) (p passage) {
	length := 0
	for at, r := range bones(content) {
		if length <= from {
			p.start = at
		}
		length += utf8.RuneLen(r)
		if length >= to {
			_, size := utf8.DecodeRuneInString(content[at:])
			p.end = len(content) - len(strings.TrimLeftFunc(content[at+size:], unicode.IsMark))
			break
		}
	}
	return p
}

// withBlanksOf widens a passage by the blanks around it, on each side where old has some, and by as many lines as old has there.
func (p passage) withBlanksOf(content, old string) passage {
	leading := old[:len(old)-len(strings.TrimLeftFunc(old, unicode.IsSpace))]
	trailing := old[len(strings.TrimRightFunc(old, unicode.IsSpace)):]
	for breaks := strings.Count(leading, "\n"); leading != "" && p.start > 0; p.start-- {
		c := content[p.start-1]
		if !isBlank(c) || c == '\n' && breaks == 0 || leading[0] == '\n' && breaks == 0 && c != '\r' {
			break
		}
		if c == '\n' {
			breaks--
		}
	}
	for breaks := strings.Count(trailing, "\n"); trailing != "" && p.end < len(content); p.end++ {
		c := content[p.end]
		if !isBlank(c) || breaks == 0 && (c == '\n' || c == '\r' || strings.HasSuffix(trailing, "\n")) {
			break
		}
		if c == '\n' {
			breaks--
		}
	}
	return p
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

// inWholeLines widens a passage to the ends of its lines, or by a few words where those are far.
func (p passage) inWholeLines(content string) passage {
	const reach = 100
	from, to := runeStart(content, max(p.start-reach, 0)), runeStart(content, min(p.end+reach, len(content)))
	p.start = from + strings.LastIndexByte(content[from:p.start], '\n') + 1
	if end := strings.IndexAny(content[p.end:to], "\r\n"); end >= 0 {
		to = p.end + end
	}
	p.end = to
	return p
}

// runeStart moves an offset back to the start of its character.
func runeStart(text string, at int) int {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// densest slides a window of wanted's length over within, and returns the range
// that has the most of wanted's trigrams. The range is empty if that is under half of them.
func densest(within, wanted string) (from, to int) {
	const gram = 3
	width := len(wanted) - gram + 1
	if width < 1 {
		return 0, 0
	}
	hash := func(text string, at int) uint16 {
		return uint16((uint32(text[at])<<16 | uint32(text[at+1])<<8 | uint32(text[at+2])) * 2654435761 >> 16)
	}
	needed, held := make([]int32, 1<<16), make([]int32, 1<<16)
	for at := range width {
		needed[hash(wanted, at)]++
	}
	shared, most, last := 0, 0, 0
	for at := 0; at+gram <= len(within); at++ {
		if at >= width {
			leaving := hash(within, at-width)
			held[leaving]--
			if held[leaving] < needed[leaving] {
				shared--
			}
		}
		entering := hash(within, at)
		if held[entering] < needed[entering] {
			shared++
		}
		held[entering]++
		if shared > most {
			most, last = shared, at
		}
	}
	if 2*most < width {
		return 0, 0
	}
	from = max(last-width+1, 0)
	for needed[hash(within, from)] == 0 {
		from++
	}
	return from, last + gram
}
