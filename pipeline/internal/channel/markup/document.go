package markup

import "sort"

// document is a reply as plain text, and the spans of it that have a style. Both forms of a message are made from
// one range of the text, so they say the same wherever it is cut.
type document struct {
	text  string
	spans [styleCount][]span // The spans of one style are in order, and do not overlap.
}

// style is what a span is. Where spans overlap, the style that is listed first encloses the other.
type style int

const (
	table style = iota
	codeBlock
	quote
	quoteMark // This is the "> " that starts a quoted line in plain text.
	link      // This covers both parts of "label (URL)".
	address   // This is a URL in the text, which markup must not touch.
	code
	bold
	italic
	strike
	strikeMark // This is the "~~" around struck text in plain text, which would mean something else without it.
	list       // Only a source marks its lists.
	styleCount
)

// span is a range of a document's text, in bytes.
type span struct {
	start, end int
	language   string // A code block may have one.
	url        string // A link has one.
	labelEnd   int    // A link's label ends here.
}

// overlapping returns the spans of a style that reach into a range, or that surround it if it is empty.
func (doc *document) overlapping(s style, start, end int) []span {
	spans := doc.spans[s]
	spans = spans[sort.Search(len(spans), func(i int) bool { return spans[i].end > start }):]
	return spans[:sort.Search(len(spans), func(i int) bool { return spans[i].start >= end })]
}
