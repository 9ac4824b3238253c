package diff

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/turngate/turngate/internal/kit/text"
)

const (
	// longLine is the most bytes that a line may have and never be abridged.
	longLine = 500
	// wordsAround is about how many unchanged bytes an abridged line shows on each side of a change.
	wordsAround = 60
	// longWord is the most bytes that are compared as one word. A longer one is compared by its characters.
	longWord = 32
	// mostCompared is the most bytes that are compared word by word. More count as one change.
	mostCompared = 2 * MostLines

	// elision stands for the part of a line that is left out.
	elision      = "[…]"
	abridgedNote = "[cut: parts of long lines, at each " + elision + "]\n"
)

// span is the bytes of a text from start up to end.
type span struct{ start, end int }

// replacement is a change within lines: its place in the old text, and in the new.
type replacement struct{ from, to span }

func isLong(line string) bool { return len(line) > longLine }

// abridge returns a base and its hunks with the long lines cut down to their changes, for a diff of about room bytes.
// Without that, the unchanged start of one line could fill the whole diff.
func abridge(base []string, hunks []Hunk, room int) ([]string, []Hunk) {
	short, hunks := excerpts(base, nil), slices.Clone(hunks)
	left := room * 3 / 4
	for i, h := range hunks {
		removed := base[h.Start:h.End]
		hasLong := slices.ContainsFunc(removed, isLong) || slices.ContainsFunc(h.Lines, isLong)
		if left <= 0 || !hasLong || len(removed) == 0 || len(h.Lines) == 0 {
			copy(short[h.Start:], removed)
			continue
		}
		var from, to []span
		for _, r := range replacements(strings.Join(removed, ""), strings.Join(h.Lines, "")) {
			if left <= 0 {
				break
			}
			most := left / 3
			from = append(from, r.from.ends(most)...)
			to = append(to, r.to.ends(most)...)
			left -= min(r.from.size(), most) + min(r.to.size(), most) + 4*wordsAround
		}
		copy(short[h.Start:], excerpts(removed, from))
		hunks[i].Lines = excerpts(h.Lines, to)
	}
	return short, hunks
}

func (s span) size() int { return s.end - s.start }

// ends returns the first bytes of a span, and the place where it ends.
func (s span) ends(most int) []span {
	return []span{{s.start, min(s.end, s.start+most)}, {s.end, s.end}}
}

// replacements compares two texts word by word.
func replacements(from, to string) (found []replacement) {
	start := SharedStart(from, to)
	end := SharedEnd(from[start:], to[start:])
	from, to = from[start:len(from)-end], to[start:len(to)-end]
	if len(from)+len(to) > mostCompared {
		return []replacement{{span{start, start + len(from)}, span{start, start + len(to)}}}
	}
	base := words(from)
	hunks, _ := Compare(base, words(to))
	last, next := replacement{span{end: start}, span{end: start}}, 0
	for _, h := range hunks {
		same := length(base[next:h.Start])
		last = replacement{last.from.after(same, length(base[h.Start:h.End])), last.to.after(same, length(h.Lines))}
		found = append(found, last)
		next = h.End
	}
	return found
}

// after returns the span of a size that begins a gap after s.
func (s span) after(gap, size int) span { return span{s.end + gap, s.end + gap + size} }

func length(words []string) (n int) {
	for _, word := range words {
		n += len(word)
	}
	return n
}

// words splits a text into runs of letters and digits, and single other characters.
func words(s string) (all []string) {
	for s != "" {
		size := len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }))
		if size == 0 {
			_, size = utf8.DecodeRuneInString(s)
		}
		if size > longWord {
			all = slices.AppendSeq(all, strings.SplitSeq(s[:size], ""))
		} else {
			all = append(all, s[:size])
		}
		s = s[size:]
	}
	return all
}

// excerpts cuts each long line down to its start and to what is in or near the spans, which are in order and count from the first line.
func excerpts(lines []string, spans []span) []string {
	short, offset := slices.Clone(lines), 0
	for i, line := range lines {
		for len(spans) > 0 && spans[0].end < offset {
			spans = spans[1:]
		}
		if isLong(line) {
			short[i] = excerpt(line, offset, spans)
		}
		offset += len(line)
	}
	return short
}

func excerpt(line string, offset int, spans []span) string {
	body := strings.TrimSuffix(line, "\n")
	boundary := func(at int) int { return text.CharacterStart(body, min(max(at, 0), len(body))) }
	done := boundary(wordsAround)
	parts := []string{body[:done]}
	for _, s := range spans {
		if s.start-offset > len(body) {
			break
		}
		if start := boundary(s.start - offset - wordsAround); start > done+len(elision) {
			parts = append(parts, elision)
			done = start
		}
		end := max(done, boundary(s.end-offset+wordsAround))
		parts = append(parts, body[done:end])
		done = end
	}
	if done < len(body) {
		parts = append(parts, elision)
	}
	return strings.Join(parts, "") + line[len(body):]
}
