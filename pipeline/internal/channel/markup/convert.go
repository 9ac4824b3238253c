package markup

import "strings"

// maxGrowth bounds a document's length as a multiple of its Markdown's, since link references and a table's
// headings are written out again at each use.
const maxGrowth = 32

// converter makes a document of parsed Markdown.
type converter struct {
	source []byte
	text   []byte
	spans  [styleCount][]span
	linked map[string]bool // It holds the destinations of the links so far.

	quotes          int    // This is how many quotes enclose the current line.
	indent          string // It starts each further line of a list item.
	inLink, inTable bool
}

func newConverter(markdown string) converter {
	source := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(markdown, "\ufffd"))
	return converter{source: []byte(source), linked: map[string]bool{}}
}

// convert makes a document of Markdown. It fails if the document is blank, or longer than maxGrowth allows.
func convert(markdown string) (*document, bool) {
	c := newConverter(markdown)
	c.blocks(parse(c.source))
	doc := &document{text: string(c.text), spans: c.spans}
	return doc, !c.overgrown() && strings.TrimSpace(doc.text) != ""
}

func (c *converter) overgrown() bool { return len(c.text) > maxGrowth*len(c.source) }

func (c *converter) atLineStart() bool { return len(c.text) == 0 || c.text[len(c.text)-1] == '\n' }

// write adds text, and gives each line of it a margin.
func (c *converter) write(text string) {
	for line := range strings.Lines(text) {
		if line != "\n" {
			c.margin()
		}
		c.text = append(c.text, line...)
	}
}

// margin starts an empty line with the marks of its quotes and the indent of its list.
func (c *converter) margin() {
	if !c.atLineStart() {
		return
	}
	if c.quotes > 0 {
		c.mark(quoteMark, span{start: len(c.text), end: len(c.text) + len("> ")})
	}
	c.text = append(c.text, strings.Repeat("> ", c.quotes)+c.indent...)
}

// mark gives a span a style. It replaces the spans of that style inside it, since no service can nest a style in itself.
func (c *converter) mark(s style, marked span) {
	spans := c.spans[s]
	for len(spans) > 0 && spans[len(spans)-1].start >= marked.start {
		spans = spans[:len(spans)-1]
	}
	if marked.start < marked.end {
		c.spans[s] = append(spans, marked)
	}
}

// styled gives a style to what write adds.
func (c *converter) styled(s style, write func()) {
	start := len(c.text)
	write()
	c.mark(s, span{start: start, end: len(c.text)})
}

// startLine ends the current line, unless it is empty.
func (c *converter) startLine() {
	if !c.atLineStart() {
		c.write("\n")
	}
}
