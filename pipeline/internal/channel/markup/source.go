package markup

import (
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"
)

// source is a document whose text is the Markdown as it was written, less the signs of its enclosures.
type source struct {
	document
	size       int
	enclosures []enclosure
	lineStarts []int
	itemStarts []int // These are the starts of the lines that begin an item of a list.
}

// enclosure is a range of a source that needs signs around it in each part that it reaches into: a style, code, or
// the rows of a table.
type enclosure struct {
	start, end  int
	open, close string
	// reopen takes the place of open in the parts after the first.
	reopen string
	// margin is what quotes and lists put before each line of a block.
	margin   string
	isBlock  bool
	isCode   bool
	enclosed []enclosure
}

func (e enclosure) overhead() int { return max(length(e.open), length(e.reopen)) + length(e.close) }

func reachingInto(enclosures []enclosure, start, end int) []enclosure {
	enclosures = enclosures[sort.Search(len(enclosures), func(i int) bool { return enclosures[i].end > start }):]
	return enclosures[:sort.Search(len(enclosures), func(i int) bool { return enclosures[i].start >= end })]
}

// write returns a range as Markdown that reads as it did in its place. If it begins inside an item of a list, the next
// item comes after a blank line, since it could otherwise be read as more of the same paragraph.
func (s *source) write(start, end int) string {
	next, atItem := slices.BinarySearch(s.itemStarts, start)
	if atItem || !s.inList(start) || next == len(s.itemStarts) || s.itemStarts[next] >= end {
		return s.writeBlocks(start, end)
	}
	item := s.itemStarts[next]
	rest := s.writeBlocks(start, start+len(strings.TrimRightFunc(s.text[start:item], unicode.IsSpace)))
	return strings.TrimLeft(rest+"\n\n"+s.writeBlocks(item, end), "\n")
}

func (s *source) inList(at int) bool { return len(s.overlapping(list, at, at+1)) > 0 }

func (s *source) writeBlocks(start, end int) string {
	margin, from := s.marginAt(start, end)
	if from == end {
		return ""
	}
	var part strings.Builder
	s.enclose(&part, s.enclosures, margin, from, end)
	isIndentedCode := len(s.overlapping(codeBlock, from, from+1)) > 0 && !inCode(s.enclosures, from)
	if s.inList(from) && !isIndentedCode {
		return outdent(part.String())
	}
	return part.String()
}

// enclose writes a range with its enclosures' signs. The margin of its first line goes after those of a block, and before those of a style.
func (s *source) enclose(part *strings.Builder, enclosures []enclosure, margin string, start, end int) {
	for _, e := range reachingInto(enclosures, start, end) {
		if !e.isBlock || e.start > start {
			part.WriteString(margin + s.text[start:max(start, e.start)])
			margin = ""
		}
		if e.start < start {
			part.WriteString(e.reopen)
		} else {
			part.WriteString(e.open)
		}
		s.enclose(part, e.enclosed, margin, max(start, e.start), min(end, e.end))
		part.WriteString(e.close)
		margin, start = "", min(end, e.end)
	}
	part.WriteString(margin + s.text[start:end])
}

// blockSign matches what would start a heading, a quote, a list, a rule or a code block if it came first in a line.
var blockSign = regexp.MustCompile("^(#{1,6}\\s|>|[-+*]\\s|---|~~~|```)")

// marginAt returns what must come before the words of a part, and where those begin. A part that begins inside a
// line gets that line's margin, so that it stays in its quote.
func (s *source) marginAt(start, end int) (margin string, from int) {
	line, atLineStart := slices.BinarySearch(s.lineStarts, start)
	around := reachingInto(s.enclosures, start, start+1)
	switch inBlock := len(around) > 0 && around[0].isBlock; {
	case inBlock && atLineStart:
		return "", start
	case inBlock:
		return around[0].margin, start
	case atLineStart:
		margin = marginOf(s.text[start:end])
		return margin, start + len(margin)
	}
	lineStart := s.lineStarts[line-1]
	margin = marginOf(s.text[lineStart:min(start, lineStart+s.size/4)])
	words := strings.TrimLeft(s.text[start:end], " \t")
	from = end - len(words)
	if blockSign.MatchString(words) && !inCode(s.enclosures, from) && len(s.overlapping(codeBlock, from, from)) == 0 {
		margin += `\`
	}
	return margin, from
}

func inCode(enclosures []enclosure, at int) bool {
	return slices.ContainsFunc(reachingInto(enclosures, at, at+1), func(e enclosure) bool { return e.isCode || inCode(e.enclosed, at) })
}

// marginOf returns the indent and the quote marks that start a line.
func marginOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t>"))] }

var quoteMarks = regexp.MustCompile(`^(> ?)*`)

// outdent moves a part that begins inside a list to the left, since its indent would otherwise make code of it.
func outdent(part string) string {
	var moved strings.Builder
	quotes, indent := quoteMarks.FindString(part), len(part)
	for line := range strings.Lines(part) {
		if rest, isInside := strings.CutPrefix(line, quotes); isInside && strings.TrimSpace(rest) != "" {
			indent = min(indent, len(rest)-len(strings.TrimLeft(rest, " \t")))
			line = quotes + rest[indent:]
		} else if strings.Trim(line, "> \t\n") != "" {
			indent = 0
		}
		moved.WriteString(line)
	}
	return moved.String()
}
