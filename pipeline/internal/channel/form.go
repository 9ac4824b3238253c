package channel

import (
	"cmp"
	"mime"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

// Form is one way to send a piece of a reply: a text with or without buttons, a file, or a template.
type Form struct {
	// Text is ready to send. If Rich is set, it is in the service's markup.
	Text    string
	Rich    bool
	Buttons []chat.Button
	// File has a name, and a type without parameters. Text is then the link or the note that stands for it.
	File     *chat.Attachment
	Template *chat.Template
}

func (f Form) isText() bool { return len(f.Buttons) == 0 && f.File == nil && f.Template == nil }

// forms are the ways to send one piece, the best first. The last is plain text.
type forms []Form

// layOut returns a reply's pieces: its texts, the last with the buttons if they fit, and then its files.
// Buttons that do not fit come last. The number of pieces depends on nothing that can change between attempts.
func (t Traits) layOut(texts []markup.Piece, extras chat.Extras) (pieces []forms) {
	for _, text := range texts {
		pieces = append(pieces, formsOf(text, nil))
	}
	for _, a := range extras.Attachments {
		file := named(a)
		text := t.fileText(file)
		pieces = append(pieces, forms{{Text: text, File: &file}, {Text: text}})
	}
	if len(extras.Buttons) == 0 {
		return pieces
	}
	menu := t.Markup.Literal(menuOf(extras.Buttons))
	if last := len(texts) - 1; last >= 0 {
		if listed := withMenu(texts[last], menu); max(Length(listed.Rich), Length(listed.Plain)) <= t.ButtonText {
			pieces[last] = append(formsOf(texts[last], extras.Buttons), formsOf(listed, nil)...)
			return pieces
		}
	}
	return append(pieces, forms{{Text: menu.Plain, Buttons: extras.Buttons}, {Text: menu.Plain}})
}

func formsOf(text markup.Piece, buttons []chat.Button) (f forms) {
	if text.Rich != "" {
		f = append(f, Form{Text: text.Rich, Rich: true, Buttons: buttons})
	}
	return append(f, Form{Text: text.Plain, Buttons: buttons})
}

func withMenu(text, menu markup.Piece) markup.Piece {
	text.Plain += "\n\n" + menu.Plain
	if text.Rich != "" {
		text.Rich += "\n\n" + menu.Rich
	}
	return text
}

// menuOf lists the titles of buttons, for a person to answer in words.
func menuOf(buttons []chat.Button) string {
	var lines []string
	for _, b := range buttons {
		lines = append(lines, "• "+b.Title)
	}
	return strings.Join(lines, "\n")
}

// fileText is what a person gets in place of a file: its link, or else a note that it is missing.
func (t Traits) fileText(file chat.Attachment) string {
	if link := t.Markup.Verbatim(file.Name + ": " + file.URL); file.URL != "" && len(link) == 1 {
		return link[0].Plain
	}
	return t.Markup.Literal(Note("a file could not be sent", file.Name)).Plain
}

// named gives an attachment the exact type and the name that the services ask for.
func named(file chat.Attachment) chat.Attachment {
	file = file.Sniffed()
	file.Type, _, _ = mime.ParseMediaType(file.Type) // It was checked before the reply was committed.
	file.Name = cmp.Or(strings.TrimSpace(file.Name), "file"+extension(file.Type))
	return file
}

func extension(mediaType string) string {
	_, subtype, _ := strings.Cut(mediaType, "/")
	known, _ := mime.ExtensionsByType(mediaType)
	for _, usual := range []string{"." + subtype, ".txt", ".mp3"} {
		if slices.Contains(known, usual) {
			return usual
		}
	}
	return cmp.Or(known...)
}

// Length counts UTF-16 units, which is the strictest way in which a service counts characters.
func Length(text string) int { return len(utf16.Encode([]rune(text))) }
