package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/turngate/turngate/internal/kit/text"
)

// contextLines is how many unchanged lines a diff shows on each side of a change.
const contextLines = 3

// inexactNote stands before the diff, where a cut cannot remove it and programs that read diffs skip it.
const inexactNote = "[inexact: the comparison reached its limit, so some unchanged lines may be shown as removed and added]\n"

// Unified returns a unified diff of at most about limit bytes, and whether it was cut short.
func Unified(fromName, toName, from, to string, limit int) (_ string, cut bool) {
	switch {
	case from == to:
		return "", false
	case !text.Valid(from) || !text.Valid(to):
		return fmt.Sprintf("Binary contents differ: %s has %d bytes, and %s has %d.\n", fromName, len(from), toName, len(to)), false
	}
	start, end := surroundings(from, to)
	skipped := strings.Count(from[:start], "\n")
	from, to = from[start:len(from)-end], to[start:len(to)-end]
	if TooLong(from, to) {
		return fmt.Sprintf("[cut: %s and %s differ over more than %d lines, which is too many to compare]\n", fromName, toName, MostLines), true
	}
	base := slices.Collect(strings.Lines(from))
	hunks, exact := Compare(base, slices.Collect(strings.Lines(to)))
	header := fmt.Sprintf("--- %s\n+++ %s\n", fromName, toName)
	if !exact {
		header = inexactNote + header
	}
	body, cut := fitted(base, hunks, skipped, max(limit-len(header), 0))
	return header + body, cut
}

// fitted writes a diff's sections in about room bytes. It leaves out parts of long lines first, and then the end.
func fitted(base []string, hunks []Hunk, skipped, room int) (_ string, cut bool) {
	whole := unified(base, hunks, skipped)
	if len(whole) <= room || room < longLine {
		return shorten(whole, room)
	}
	base, hunks = abridge(base, hunks, room)
	body, cut := shorten(unified(base, hunks, skipped), room-len(abridgedNote))
	if !cut {
		body += abridgedNote
	}
	return body, true
}

// unified writes the sections of a base that has so many skipped lines before it.
func unified(base []string, hunks []Hunk, skipped int) string {
	var out strings.Builder
	for shift := 0; len(hunks) > 0; {
		n := 1 // Hunks share a section if their context would touch.
		for n < len(hunks) && hunks[n].Start-hunks[n-1].End <= 2*contextLines {
			n++
		}
		shift += writeSection(&out, base, hunks[:n], skipped, shift)
		hunks = hunks[n:]
	}
	return out.String()
}

// writeSection writes hunks that earlier ones have moved down by shift lines, and returns how many lines they add to that.
func writeSection(out *strings.Builder, base []string, hunks []Hunk, skipped, shift int) (growth int) {
	for _, h := range hunks {
		growth += len(h.Lines) - (h.End - h.Start)
	}
	next, end := max(hunks[0].Start-contextLines, 0), min(hunks[len(hunks)-1].End+contextLines, len(base))
	fmt.Fprintf(out, "@@ -%s +%s @@\n", lineRange(skipped+next, end-next), lineRange(skipped+next+shift, end-next+growth))
	for _, h := range hunks {
		writeLines(out, ' ', base[next:h.Start])
		writeLines(out, '-', base[h.Start:h.End])
		writeLines(out, '+', h.Lines)
		next = h.End
	}
	writeLines(out, ' ', base[next:end])
	return growth
}

func lineRange(start, count int) string {
	switch count {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(start + 1)
	}
	return fmt.Sprintf("%d,%d", start+1, count)
}

func writeLines(out *strings.Builder, sign byte, lines []string) {
	for _, line := range lines {
		out.WriteByte(sign)
		out.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			out.WriteString("\n\\ No newline at end of file\n")
		}
	}
}

// shorten cuts a diff's sections after a whole line, and counts the lines that it leaves out.
// It cuts within a line that takes half of the room, since the reader might otherwise see nothing.
func shorten(body string, limit int) (_ string, cut bool) {
	if len(body) <= limit {
		return body, false
	}
	end := strings.LastIndexByte(body[:limit], '\n') + 1
	if end >= limit/2 {
		return fmt.Sprintf("%s[cut: %s]\n", body[:end], countLines(body[end:])), true
	}
	_, rest, _ := strings.Cut(body[limit:], "\n")
	return fmt.Sprintf("%s\n[cut: the rest of that line, and %s]\n", body[:text.CharacterStart(body, limit)], countLines(rest)), true
}

func countLines(rest string) string {
	signed := func(sign string) int { return strings.Count("\n"+rest, "\n"+sign) }
	return fmt.Sprintf("%d more lines, of which %d added and %d removed", strings.Count(rest, "\n"), signed("+"), signed("-"))
}
