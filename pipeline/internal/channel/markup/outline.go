package markup

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

// outliner makes a source of parsed Markdown. It copies the Markdown from left to right, and skips the signs that it
// keeps in enclosures.
type outliner struct {
	converter
	size   int
	depth  int
	copied int // The Markdown before this has been copied or skipped.
	// taken is the length of the signs around the current node.
	taken      int
	enclosures []enclosure
	itemStarts []int
	referenced map[string]bool // It holds the labels of the definitions that links use.
}

// outline prepares Markdown for being cut into parts of a size. It fails as [convert] does.
func outline(markdown string, size int) (*source, bool) {
	o := outliner{converter: newConverter(markdown), size: size, referenced: map[string]bool{}}
	root := parse(o.source)
	_ = ast.Walk(root, func(node ast.Node, _ bool) (ast.WalkStatus, error) { // Nothing in it fails.
		if _, _, reference := targetOf(node); reference != nil {
			o.referenced[util.ToLinkReference(reference.Value)] = true
		}
		return ast.WalkContinue, nil
	})
	o.children(root)
	o.copyTo(len(o.source))
	s := &source{document: document{text: string(o.text), spans: o.spans}, size: size, enclosures: o.enclosures, itemStarts: o.itemStarts, lineStarts: []int{0}}
	for line := range strings.Lines(s.text) {
		s.lineStarts = append(s.lineStarts, s.lineStarts[len(s.lineStarts)-1]+len(line))
	}
	return s, !o.overgrown() && strings.TrimSpace(s.text) != ""
}

func (o *outliner) copyTo(end int) { o.text = append(o.text, o.skipTo(end)...) }

func (o *outliner) skipTo(end int) (skipped []byte) {
	start := o.copied
	o.copied = max(start, end)
	return o.source[start:o.copied]
}

func (o *outliner) startOfLine(at int) int { return bytes.LastIndexByte(o.source[:at], '\n') + 1 }

func (o *outliner) endOfLine(at int) int {
	line, _, _ := bytes.Cut(o.source[at:], []byte("\n"))
	return at + len(line)
}

// children outlines what a node holds. What lies too deep is left to be copied as text, since each level measures all below it.
func (o *outliner) children(parent ast.Node) {
	o.depth++
	for node := parent.FirstChild(); node != nil && o.depth < 2*maxDepth && !o.overgrown(); node = node.NextSibling() {
		o.node(node)
	}
	o.depth--
}

func (o *outliner) node(node ast.Node) {
	switch node := node.(type) {
	case *ast.List:
		o.copyTo(o.lineStart(node))
		o.styled(list, func() {
			o.children(node)
			o.copyTo(o.endOf(node))
		})
	case *ast.ListItem:
		o.copyTo(o.lineStart(node))
		o.itemStarts = append(o.itemStarts, len(o.text))
		o.children(node)
	case *ast.FencedCodeBlock:
		o.fenced(node)
	case *ast.CodeBlock:
		o.copyTo(o.startOfLine(node.Lines().At(0).Start))
		o.styled(codeBlock, func() { o.copyTo(o.endOf(node)) })
	case *gfm.Table:
		o.rows(node)
	case *ast.LinkReferenceDefinition:
		if o.referenced[util.ToLinkReference(node.Label)] && node.Lines().Len() > 0 { // Each link to it now has the URL.
			o.copyTo(node.Lines().At(0).Start)
			o.skipTo(o.endOf(node))
		}
	case *ast.Link, *ast.Image:
		o.inlineLink(node)
	case *ast.AutoLink:
		start, end := o.extent(node)
		o.copyTo(start)
		o.styled(address, func() { o.copyTo(end) })
	case *ast.CodeSpan:
		start, _ := o.extent(node)
		o.copyTo(start)
		o.styled(code, func() { o.signed(node) })
	case *ast.Emphasis, *gfm.Strikethrough:
		o.signed(node)
	default:
		o.children(node)
	}
}

// endOf returns where the last line of a block ends, without its line break. It does not ask a table's cell,
// since the parser makes up those that a row lacks.
func (o *outliner) endOf(block ast.Node) int {
	if last := block.LastChild(); last != nil && last.Type() == ast.TypeBlock && last.Kind() != gfm.KindTableCell {
		return o.endOf(last)
	}
	if lines := block.Lines(); lines.Len() > 0 {
		return o.endOfLine(lines.At(lines.Len() - 1).Start)
	}
	return o.endOfLine(o.lineStart(block))
}

// affords reports whether a part would still have room for words between an enclosure's signs. If not, they stay in the text.
func (o *outliner) affords(e enclosure) bool { return o.taken+e.overhead() <= o.size*2/3 }

// enclose records an enclosure around what write copies.
func (o *outliner) enclose(e enclosure, write func()) {
	outer := o.enclosures
	o.enclosures = nil
	o.taken += e.overhead()
	e.start = len(o.text)
	write()
	e.end, e.enclosed = len(o.text), o.enclosures
	o.taken -= e.overhead()
	o.enclosures = outer
	o.enclosures = append(o.enclosures, e)
}

// extent returns where an inline node lies in the Markdown, with its signs.
func (o *outliner) extent(node ast.Node) (start, end int) {
	switch node := node.(type) {
	case *ast.Text:
		return node.Segment.Start, node.Segment.Stop
	case *ast.Emphasis, *gfm.Strikethrough:
		if !node.HasChildren() {
			break
		}
		start, end = o.extent(node.FirstChild())
		if node.ChildCount() > 1 {
			_, end = o.extent(node.LastChild())
		}
		width := o.signWidth(node)
		return max(start-width, 0), min(end+width, len(o.source))
	}
	return node.Pos(), max(node.Pos(), placeOf(node).end)
}

func (o *outliner) signWidth(node ast.Node) int {
	if emphasis, ok := node.(*ast.Emphasis); ok {
		return emphasis.Level
	}
	rest := o.source[node.Pos():]
	return len(rest) - len(bytes.TrimLeft(rest, string(rest[0])))
}

// signed copies a style or a span of code, which has the same sign at both ends.
func (o *outliner) signed(node ast.Node) {
	start, end := o.extent(node)
	width := o.signWidth(node)
	if start < o.copied || end-start <= 2*width {
		return
	}
	sign := string(o.source[start : start+width])
	e := enclosure{open: sign, reopen: sign, close: sign, isCode: node.Kind() == ast.KindCodeSpan}
	if !o.affords(e) || strings.Trim(sign, "*_~`") != "" || !bytes.HasSuffix(o.source[:end], []byte(sign)) {
		o.children(node)
		o.copyTo(end)
		return
	}
	o.copyTo(start)
	o.skipTo(start + width)
	o.enclose(e, func() {
		o.children(node)
		o.copyTo(end - width)
	})
	o.skipTo(end)
}

var (
	openingFence = regexp.MustCompile("^([^`~]*)(```+|~~~+)")
	listMarker   = regexp.MustCompile(`[^>\s]`)
)

// fenced copies a code block, and closes one that the model has left open.
func (o *outliner) fenced(node *ast.FencedCodeBlock) {
	if len(bytes.TrimSpace(node.Lines().Value(o.source))) == 0 {
		return
	}
	start, end := o.startOfLine(node.Lines().At(0).Start), o.endOf(node)
	opening := string(o.source[o.startOfLine(start-1):start])
	match := openingFence.FindStringSubmatch(opening)
	margin, fence := listMarker.ReplaceAllString(match[1], " "), match[2]
	closed := end
	if end < len(o.source) {
		next := string(o.source[end+1 : o.endOfLine(end+1)])
		if signs := strings.Trim(next, " \t>"); strings.HasPrefix(signs, fence) && strings.Trim(signs, fence) == "" {
			closed += len("\n") + len(next)
		}
	}
	e := enclosure{open: opening, reopen: margin + opening[len(margin):], close: "\n" + margin + fence, margin: margin, isBlock: true, isCode: true}
	o.copyTo(start - len(opening))
	if !o.affords(e) {
		o.styled(codeBlock, func() { o.copyTo(closed) })
		return
	}
	o.skipTo(start)
	o.styled(codeBlock, func() { o.enclose(e, func() { o.copyTo(end) }) })
	o.skipTo(closed)
}

// rows copies a table. Its headings come again in each part.
func (o *outliner) rows(node *gfm.Table) {
	o.copyTo(o.lineStart(node))
	write := func(first ast.Node) {
		for row := first; row != nil; row = row.NextSibling() {
			o.children(row)
		}
		o.copyTo(o.endOf(node))
	}
	headings := node.FirstChild()
	if headings.NextSibling() == nil {
		o.styled(table, func() { write(headings) })
		return
	}
	head := outliner{converter: converter{source: o.source}, size: o.size, copied: o.copied, taken: o.size}
	head.children(headings)
	head.copyTo(o.lineStart(headings.NextSibling()))
	e := enclosure{open: string(head.text), reopen: string(head.text), margin: marginOf(string(head.text)), isBlock: true}
	if !o.affords(e) {
		o.styled(table, func() { write(headings) })
		return
	}
	o.skipTo(head.copied)
	o.styled(table, func() { o.enclose(e, func() { write(headings.NextSibling()) }) })
}

func targetOf(node ast.Node) (destination, title []byte, reference *ast.ReferenceLink) {
	switch node := node.(type) {
	case *ast.Link:
		return node.Destination, node.Title, node.Reference
	case *ast.Image:
		return node.Destination, node.Title, node.Reference
	}
	return nil, nil, nil
}

var parentheses = strings.NewReplacer("(", "%28", ")", "%29")

// inlineLink copies a link. A reference gets its URL, since the definition may be in another part. A link that no
// part could hold becomes "label (URL)".
func (o *outliner) inlineLink(node ast.Node) {
	start, end := o.extent(node)
	labelEnd := placeOf(node).start
	destination, title, reference := targetOf(node)
	url, target := urlEncoding.Replace(string(destination)), string(o.source[labelEnd:end])
	if reference != nil && len(title) > 0 && !bytes.ContainsRune(title, '"') {
		target = "](" + parentheses.Replace(url) + ` "` + string(title) + `")`
	} else if reference != nil {
		target = "](" + parentheses.Replace(url) + ")"
	}
	o.copyTo(start)
	if length(string(o.source[start:labelEnd]))+length(target) > o.size {
		o.skipTo(start + bytes.IndexByte(o.source[start:], '[') + 1)
		o.children(node)
		o.copyTo(labelEnd)
		o.text = append(o.text, " ("...)
		o.styled(address, func() { o.text = append(o.text, url...) })
		o.text = append(o.text, ')')
		if len(title) > 0 {
			o.text = fmt.Appendf(o.text, ` "%s"`, title)
		}
	} else {
		o.styled(link, func() {
			o.children(node)
			o.copyTo(labelEnd)
			o.text = append(o.text, target...)
		})
	}
	o.skipTo(end)
}
