package markup

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
)

// lineStart returns where a block's first line starts in the source. The block's own position is not exact, since
// goldmark counts a tab before it as several bytes.
func (c *converter) lineStart(block ast.Node) int {
	return bytes.LastIndexByte(c.source[:min(max(0, block.Pos()), len(c.source))], '\n') + 1
}

// separate puts as many line breaks before a block as the model did.
func (c *converter) separate(block ast.Node) {
	if block.PreviousSibling() == nil || c.atLineStart() {
		return
	}
	const lookBack = 80
	start := c.lineStart(block)
	before := string(c.source[max(0, start-lookBack):start])
	gap := before[len(strings.TrimRight(before, "> \t\n")):]
	c.write(strings.Repeat("\n", max(1, strings.Count(gap, "\n"))))
}

func (c *converter) blocks(parent ast.Node) {
	for block := parent.FirstChild(); block != nil && !c.overgrown(); block = block.NextSibling() {
		c.separate(block)
		c.block(block)
	}
}

func (c *converter) block(node ast.Node) {
	switch node := node.(type) {
	case *ast.Heading:
		c.styled(bold, func() { c.inlines(node) })
	case *ast.ThematicBreak:
		c.write("──────────")
	case *ast.CodeBlock:
		c.codeBlock(string(node.Lines().Value(c.source)), "")
	case *ast.FencedCodeBlock:
		c.fencedCode(node)
	case *ast.Blockquote:
		c.quote(node)
	case *ast.List:
		c.list(node)
	case *gfm.Table:
		c.styled(table, func() { c.table(node) })
	case *ast.LinkReferenceDefinition:
		if !c.linked[string(node.Destination)] {
			c.write(strings.TrimSpace("[" + string(node.Label) + "]: " + string(node.Destination) + " " + string(node.Title)))
		}
	default:
		c.inlines(node)
	}
}

var languageName = regexp.MustCompile(`^[\w+#.-]{1,32}(\s|$)`)

// fencedCode adds a code block. Whatever else the opening fence says, such as a file's name, goes above it.
func (c *converter) fencedCode(node *ast.FencedCodeBlock) {
	var info string
	if node.Info != nil {
		info = string(node.Info.Value(c.source))
	}
	language := languageName.FindString(info)
	c.write(strings.TrimSpace(info[len(language):]))
	c.codeBlock(string(node.Lines().Value(c.source)), strings.TrimSpace(language))
}

// codeBlock adds code on lines of its own, with no indent or quote marks, so that it can be copied.
func (c *converter) codeBlock(lines, language string) {
	c.startLine()
	start := len(c.text)
	c.text = append(c.text, strings.Trim(lines, "\n")...)
	c.mark(codeBlock, span{start: start, end: len(c.text), language: language})
}

// quote adds a quote at the margin, which is the only place where the services show one.
func (c *converter) quote(node *ast.Blockquote) {
	c.startLine()
	indent := c.indent
	c.indent = ""
	c.quotes++
	c.styled(quote, func() { c.blocks(node) })
	c.quotes--
	c.indent = indent
}

func (c *converter) list(list *ast.List) {
	if c.indent != "" {
		c.startLine()
	}
	indent := c.indent
	for i, item := 0, list.FirstChild(); item != nil; i, item = i+1, item.NextSibling() {
		c.separate(item)
		c.write(c.itemMarker(list, item, i))
		c.indent = indent + "   "
		c.blocks(item)
		c.indent = indent
	}
}

var leadingNumber = regexp.MustCompile(`^[> \t]*(\d+)`)

// itemNumber returns an item's number as it was written, since it may be a year or a score. Items that only repeat
// the first number are counted up.
func (c *converter) itemNumber(list *ast.List, item ast.Node, index int) string {
	if match := leadingNumber.FindSubmatch(c.source[c.lineStart(item):]); match != nil {
		written := string(match[1])
		if number, _ := strconv.Atoi(written); (number == list.Start) == (index == 0) {
			return written
		}
	}
	return strconv.Itoa(list.Start + index)
}

// itemMarker returns what starts a list's item. An empty item keeps its sign, since an answer may be just "-".
func (c *converter) itemMarker(list *ast.List, item ast.Node, index int) string {
	marker := string(list.Marker)
	if list.IsOrdered() {
		marker = c.itemNumber(list, item, index) + marker
	}
	if !item.HasChildren() {
		return marker
	}
	bullet := ""
	if box, ok := item.FirstChild().FirstChild().(*gfm.TaskCheckBox); ok {
		bullet = map[bool]string{false: "☐ ", true: "☑ "}[box.IsChecked]
	}
	if list.IsOrdered() {
		return marker + " " + bullet
	}
	return cmp.Or(bullet, "• ")
}
