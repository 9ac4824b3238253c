// Package markup turns a model's Markdown into messages that a chat service shows as they were meant. It is pure.
package markup

// Dialect is a service's markup, and the length of its messages.
type Dialect struct {
	limit    int // in UTF-16 units after escaping
	escaping map[rune]string
	syntax   syntax
	// keepsMarkdown stands in for a syntax.
	keepsMarkdown bool
}

// The dialects of the services.
var (
	Telegram = Dialect{limit: 4096, syntax: telegramSyntax}
	Slack    = Dialect{limit: 4000, escaping: map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;"}, syntax: slackSyntax}
	WhatsApp = Dialect{limit: 4096, syntax: whatsAppSyntax}
)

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
	return Piece{Rich: d.syntax.prose(text), Plain: d.escape(text)}
}
