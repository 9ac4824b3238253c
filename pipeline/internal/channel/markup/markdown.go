package markup

import (
	"strings"

	"github.com/yuin/goldmark/ast"
)

// Markdown is the dialect of a service that reads Markdown itself, in messages of up to limit UTF-16 units.
func Markdown(limit int) Dialect { return Dialect{Limit: limit, keepsMarkdown: true} }

// keep cuts Markdown into messages that have the model's own markup. One whose plain form would not fit has the markup in both.
func (d Dialect) keep(markdown string) (pieces []Piece) {
	for _, part := range MarkdownParts(withoutImages(markdown), d.limit()) {
		if plain := PlainParts(part.Plain, d.limit()); len(plain) == 1 && plain[0].Plain != part.Plain {
			part = Piece{Rich: part.Plain, Plain: plain[0].Plain}
		}
		pieces = append(pieces, part)
	}
	return pieces
}

// withoutImages makes a link of each image, since a page would load it unasked, and its URL can carry what the model knows.
func withoutImages(markdown string) string {
	if !strings.Contains(markdown, "![") {
		return markdown
	}
	source := newConverter(markdown).source
	var text []byte
	done := 0
	_ = ast.Walk(parse(source), func(node ast.Node, entering bool) (ast.WalkStatus, error) { // The visitor has no errors.
		if at := node.Pos(); entering && node.Kind() == ast.KindImage && at >= done {
			text = append(text, source[done:at]...)
			if at > 0 && source[at-1] == '!' { // That would make an image of it again.
				text = append(text, ' ')
			}
			done = at + 1
		}
		return ast.WalkContinue, nil
	})
	return string(append(text, source[done:]...))
}
