// Package markup turns a model's Markdown into messages that a chat service shows as they were meant. It is pure.
package markup

import "cmp"

// Dialect is a service's markup, and the length of its messages. Its zero value is plain text in short messages.
type Dialect struct {
	// Limit is the length of a message, in UTF-16 units after escaping.
	Limit int
	// Escaping replaces characters that the service would misread even in plain text.
	Escaping map[rune]string
	// Syntax is nil for a service that has no styles.
	Syntax *Syntax

	// keepsMarkdown is set by [Markdown], in place of a syntax.
	keepsMarkdown bool
}

// safeLimit is the length of a long SMS, which is less than what chat services allow.
const safeLimit = 1600

func (d Dialect) limit() int { return cmp.Or(d.Limit, safeLimit) }

// Piece is one message of a reply. Both of its forms fit the service's limit, and are ready to send.
type Piece struct {
	// Rich is in the service's markup. It is empty if Plain shows the same.
	Rich string
	// Plain is for sending with the service's markup turned off. It is never blank.
	Plain string
}

// Render converts Markdown, and cuts it into messages. Text that would show as nothing, or would grow out of all
// proportion, is sent as it was written.
func (d Dialect) Render(markdown string) []Piece {
	if d.keepsMarkdown {
		return d.keep(markdown)
	}
	doc, ok := convert(markdown)
	if !ok {
		return d.Verbatim(markdown)
	}
	return cutter{dialect: d, doc: doc}.pieces()
}

// Verbatim cuts text into plain messages, and converts nothing.
func (d Dialect) Verbatim(text string) (pieces []Piece) {
	for _, piece := range d.split(text) {
		pieces = append(pieces, Piece{Plain: d.escape(piece)})
	}
	return pieces
}

// Literal returns a short text in both forms, so that it can be added to either form of another piece. It cuts nothing.
func (d Dialect) Literal(text string) Piece {
	if d.keepsMarkdown {
		text = withoutImages(text)
		return Piece{Rich: text, Plain: text}
	}
	if d.Syntax == nil {
		return Piece{Plain: d.escape(text)}
	}
	return Piece{Rich: d.Syntax.Prose(text), Plain: d.escape(text)}
}
