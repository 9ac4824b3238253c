package markup

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Markup beyond these limits stays text, because goldmark's work grows with the square of each.
const (
	maxDepth           = 20   // A quote counts as one level, and a list as two.
	maxMarks           = 4000 // These are the signs in one paragraph that may start or end a style, code or a link.
	maxDefinitionLines = 200  // These are the lines of a paragraph that starts with link definitions.
)

func parse(source []byte) ast.Node { return markdownParser.Parse(text.NewReader(source)) }

// markdownParser has no parsers for HTML, which therefore stays text. All replies share it, so its parts keep their state in the context.
var markdownParser = parser.NewParser(
	parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 1),
		util.Prioritized(parser.NewThematicBreakParser(), 2),
		util.Prioritized(shallow{listParser{parser.NewListParser()}}, 3),
		util.Prioritized(parser.NewListItemParser(), 4),
		util.Prioritized(parser.NewCodeBlockParser(), 5),
		util.Prioritized(parser.NewATXHeadingParser(), 6),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 7),
		util.Prioritized(shallow{quoteParser{parser.NewBlockquoteParser()}}, 8),
		util.Prioritized(parser.NewParagraphParser(), 9),
	),
	parser.WithInlineParsers(
		util.Prioritized(markLimiter{}, 1),
		util.Prioritized(nameParser{}, 2),
		util.Prioritized(placed{parser.NewCodeSpanParser()}, 3),
		util.Prioritized(checkBox{extension.NewTaskCheckBoxParser()}, 4),
		util.Prioritized(placed{parser.NewLinkParser()}, 5),
		util.Prioritized(placed{parser.NewAutoLinkParser()}, 6),
		util.Prioritized(unspacedEmphasis{parser.NewEmphasisParser()}, 7),
		util.Prioritized(extension.NewStrikethroughParser(), 8),
		util.Prioritized(placed{extension.NewLinkifyParser()}, 9),
	),
	parser.WithParagraphTransformers(util.Prioritized(definitionFinder{}, 1), util.Prioritized(tableFinder{}, 2)),
)

// shallow opens a block only within maxDepth.
type shallow struct{ parser.BlockParser }

func (p shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if len(pc.OpenedBlocks()) >= maxDepth {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

// listParser keeps a line in a numbered item if its indent is one space short, since models often indent by two under "1.".
type listParser struct{ parser.BlockParser }

func (p listParser) Continue(list ast.Node, reader text.Reader, pc parser.Context) parser.State {
	line, _ := reader.PeekLine()
	indent, _ := util.IndentWidth(line, reader.LineOffset())
	if item := list.LastChild().(*ast.ListItem); list.(*ast.List).IsOrdered() && indent == item.Offset-1 && indent >= 2 && !util.IsBlank(line) {
		item.Offset = indent
	}
	return p.BlockParser.Continue(list, reader, pc)
}

// comparison matches a line that starts with ">5", ">$5" or ">= 5".
var comparison = regexp.MustCompile(`^\s*>[=\pN\p{Sc}]`)

// quoteParser opens no quote at a comparison, which would lose its sign.
type quoteParser struct{ parser.BlockParser }

func (p quoteParser) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if line, _ := reader.PeekLine(); comparison.Match(line) {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

// markLimiter makes text of the marks that a paragraph has beyond maxMarks.
type markLimiter struct{}

var markCountKey = parser.NewContextKey()

type markCount struct {
	paragraph ast.Node
	marks     int
}

func (markLimiter) Trigger() []byte { return []byte("*_~`[]<!") }

func (markLimiter) Parse(paragraph ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	count, _ := pc.Get(markCountKey).(*markCount)
	if count == nil || count.paragraph != paragraph {
		count = &markCount{paragraph: paragraph}
		pc.Set(markCountKey, count)
	}
	if count.marks++; count.marks <= maxMarks {
		return nil
	}
	return takeText(reader, 1)
}

// literalName matches Windows paths and Python's special names, which Markdown would rob of backslashes or underscores.
var literalName = regexp.MustCompile(`^( ?([A-Za-z]:|\\\\\w+)\\[^\s*\x60\]]*|__[a-z]+__(\.[a-z]|\(\))|__(init|main|name|new|del|str|repr|len|eq|hash|call|iter|next|enter|exit|dict|doc|file|all|class|slots|[gs]et[a-z]*|future|pycache|proto)__)`)

// nameParser keeps what literalName matches as it was written.
type nameParser struct{}

func (nameParser) Trigger() []byte { return []byte(" _\\") }

func (nameParser) Parse(_ ast.Node, reader text.Reader, _ parser.Context) ast.Node {
	const longestPath = 260
	line, _ := reader.PeekLine()
	if match := literalName.Find(line[:min(len(line), longestPath)]); match != nil {
		return takeText(reader, len(match))
	}
	return nil
}

// takeText consumes the next bytes as text that has no escapes.
func takeText(reader text.Reader, length int) ast.Node {
	_, rest := reader.PeekLine()
	reader.Advance(length)
	return ast.NewRawTextSegment(rest.WithStop(rest.Start + length))
}

// placed notes on a node what the parser read to make it, since goldmark keeps only where a node starts.
// Of a link, that is the part after its label.
type placed struct{ parser.InlineParser }

const placeAttribute = "place"

func (p placed) Parse(parent ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	_, before := reader.Position()
	node := p.InlineParser.Parse(parent, reader, pc)
	if _, after := reader.Position(); node != nil {
		node.SetAttributeString(placeAttribute, span{start: before.Start, end: after.Start})
	}
	return node
}

// CloseBlock lets the link parser make text of the brackets that are left open.
func (p placed) CloseBlock(parent ast.Node, reader text.Reader, pc parser.Context) {
	if closer, ok := p.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, reader, pc)
	}
}

func placeOf(node ast.Node) span {
	attribute, _ := node.AttributeString(placeAttribute)
	place, _ := attribute.(span)
	return place
}

// checkBox reads a task's box, but leaves "[X](URL)" to be a link.
type checkBox struct{ parser.InlineParser }

func (p checkBox) Parse(parent ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	if line, _ := reader.PeekLine(); len(line) > 3 && !util.IsSpace(line[3]) {
		return nil
	}
	return p.InlineParser.Parse(parent, reader, pc)
}

// unspacedEmphasis lets "**" stand between punctuation and a Chinese, Japanese or Korean letter. Markdown wants a
// space there, which those scripts do not write. It also lets "**Note:**" and "**50%**" end right before a word.
type unspacedEmphasis struct{ parser.InlineParser }

func (p unspacedEmphasis) Parse(parent ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	scripts := []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul}
	before := reader.PrecendingCharacter()
	node := p.InlineParser.Parse(parent, reader, pc)
	if mark, ok := node.(*parser.Delimiter); ok && mark.Char == '*' && mark.Length > 1 {
		after, _ := utf8.DecodeRune(reader.Source()[mark.Segment.Stop:])
		mark.CanOpen = mark.CanOpen || unicode.In(before, scripts...) && unicode.IsPunct(after)
		mark.CanClose = mark.CanClose || unicode.IsPunct(before) && unicode.In(after, scripts...) || strings.ContainsRune(":.!?%)", before) && unicode.IsLetter(after)
	}
	return node
}

// definitionFinder reads link definitions within maxDefinitionLines. A footnote looks like one, and stays text.
type definitionFinder struct{}

func (definitionFinder) Transform(paragraph *ast.Paragraph, reader text.Reader, pc parser.Context) {
	first := paragraph.Lines().At(0)
	if paragraph.Lines().Len() <= maxDefinitionLines && !bytes.HasPrefix(first.Value(reader.Source()), []byte("[^")) {
		parser.LinkReferenceParagraphTransformer.Transform(paragraph, reader, pc)
	}
}

// tableFinder reads a table unless filling up its short rows would give it more cells than it has bytes.
type tableFinder struct{}

func (f tableFinder) Transform(paragraph *ast.Paragraph, reader text.Reader, pc parser.Context) {
	if rest := splitAfterTable(paragraph, reader.Source()); rest != nil {
		f.Transform(rest, reader, pc)
		if rest.Parent() != nil { // It is gone if it was all a table.
			parser.NewParagraphParser().Close(rest, reader, pc)
		}
	}
	columns, size := 0, 0
	for _, line := range paragraph.Lines().Sliced(0, paragraph.Lines().Len()) {
		columns = max(columns, bytes.Count(line.Value(reader.Source()), []byte("|")))
		size += line.Len()
	}
	if columns > 0 && columns*paragraph.Lines().Len() <= size {
		extension.NewTableParagraphTransformer().Transform(paragraph, reader, pc)
	}
}

// splitAfterTable starts a new paragraph at the first line under a table that has no "|", and returns it or nil.
// Markdown would read a sentence there as one more row.
func splitAfterTable(paragraph *ast.Paragraph, source []byte) *ast.Paragraph {
	lines, underRule := paragraph.Lines(), false
	for i, line := range lines.Sliced(0, lines.Len()) {
		if value := line.Value(source); bytes.ContainsRune(value, '|') {
			underRule = underRule || bytes.ContainsRune(value, '-') && len(bytes.Trim(value, "|:- \t\n")) == 0
		} else if underRule {
			rest := ast.NewParagraph()
			rest.SetPos(line.Start)
			rest.SetLines(lines)
			rest.Lines().SetSliced(i, lines.Len())
			lines.SetSliced(0, i)
			paragraph.Parent().InsertAfter(paragraph.Parent(), paragraph, rest)
			return rest
		}
	}
	return nil
}
