package markup

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"golang.org/x/text/width"
)

const (
	maxGridWidth = 36 // A phone shows about this many monospace characters in a line.
	columnGap    = " | "
)

// table adds a table as a monospace grid if a phone can show that, and otherwise as a record for each row.
func (c *converter) table(node *gfm.Table) {
	c.inTable = true
	if rows, widths, ok := c.measure(node); ok {
		c.codeBlock(grid(rows, widths, node.Alignments), "")
	} else {
		c.records(node)
	}
	c.inTable = false
}

// measure returns the text of a table's cells and the widths of its columns. It fails if the table is too wide, or if
// a cell has a line break or something that a grid would not show, such as a link.
func (c *converter) measure(node *gfm.Table) (rows [][]string, widths []int, ok bool) {
	widths = make([]int, len(node.Alignments))
	total := len(columnGap) * (len(widths) - 1)
	for row := node.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for i, cell := 0, row.FirstChild(); cell != nil; i, cell = i+1, cell.NextSibling() {
			alone := converter{source: c.source, linked: c.linked, inTable: true}
			alone.cell(cell)
			text := string(alone.text)
			growth := max(0, displayWidth(text)-widths[i])
			widths[i] += growth
			total += growth
			if total > maxGridWidth || strings.Contains(text, "\n") || len(alone.spans[address])+len(alone.spans[strike]) > 0 {
				return nil, nil, false
			}
			cells = append(cells, text)
		}
		rows = append(rows, cells)
	}
	return rows, widths, true
}

// cell adds a cell's text. The last one also takes the cells that its row has too many, which the parser drops.
func (c *converter) cell(cell ast.Node) {
	c.inlines(cell)
	if cell.NextSibling() == nil && cell.Lines().Len() > 0 {
		surplus, _, _ := bytes.Cut(c.source[cell.Lines().At(0).Stop:], []byte("\n"))
		c.write(strings.TrimRight(unescape(surplus), "| \t"))
	}
}

// grid lines up cells in columns, with a rule under the headings.
func grid(rows [][]string, widths []int, alignments []gfm.Alignment) string {
	var lines, rule []string
	for _, cells := range rows {
		for i, cell := range cells {
			padding := strings.Repeat(" ", widths[i]-displayWidth(cell))
			if alignments[i] == gfm.AlignRight {
				cells[i] = padding + cell
			} else {
				cells[i] = cell + padding
			}
		}
		lines = append(lines, strings.TrimRight(strings.Join(cells, columnGap), " "))
	}
	for _, columnWidth := range widths {
		rule = append(rule, strings.Repeat("-", columnWidth))
	}
	return lines[0] + "\n" + strings.Join(rule, "-+-") + "\n" + strings.Join(lines[1:], "\n")
}

// displayWidth returns how many monospace characters text is as wide as.
func displayWidth(text string) (columns int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}

// records adds each row as lines of "heading: cell". A table with no rows shows its headings.
func (c *converter) records(node *gfm.Table) {
	headings := node.FirstChild()
	if headings.NextSibling() == nil {
		for heading := headings.FirstChild(); heading != nil; heading = heading.NextSibling() {
			c.startLine()
			c.cell(heading)
		}
	}
	for row := headings.NextSibling(); row != nil; row = row.NextSibling() {
		if row.PreviousSibling() != headings {
			c.write("\n\n")
		}
		for heading, cell := headings.FirstChild(), row.FirstChild(); cell != nil; heading, cell = heading.NextSibling(), cell.NextSibling() {
			c.startLine()
			if heading.HasChildren() {
				c.styled(bold, func() { c.inlines(heading) })
				c.write(": ")
			}
			c.cell(cell)
		}
	}
}
