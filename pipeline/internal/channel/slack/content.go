package slack

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

// body is the content of a message or of an attachment. Its text stays in Slack's escaped form until [readable] converts it.
type body struct {
	Text        string
	Blocks      []*block
	Attachments []attachment
	Files       []struct{ ID, Mimetype, Name, Subtype string }
}

// attachment is a forwarded message, a link's preview, or a part of an app's message.
type attachment struct {
	body
	Pretext, Title, Footer, Fallback string
	TitleLink                        string `json:"title_link"`
	Image                            string `json:"image_url"`
	Fields                           []struct{ Title, Value string }
	Author                           string                   `json:"author_name"`
	AuthorID                         string                   `json:"author_id"`
	Shared                           bool                     `json:"is_share"`
	Linked                           bool                     `json:"is_msg_unfurl"`
	FromURL                          string                   `json:"from_url"`
	OriginalURL                      string                   `json:"original_url"`
	AppPreview                       bool                     `json:"is_app_unfurl"`
	Messages                         []struct{ Message body } `json:"message_blocks"`
}

func (a attachment) isForward() bool { return a.Shared || a.Linked }
func (a attachment) isPreview() bool { return a.FromURL != "" || a.OriginalURL != "" || a.AppPreview }

// ownText returns what the sender wrote. Text and blocks often repeat each other, and then one is left out.
func (b body) ownText() string {
	text := b.Text
	for _, part := range b.Blocks {
		switch more := part.mrkdwn(); {
		case b.Text != "" && part != nil && part.Type == "rich_text", strings.Contains(b.Text, more):
		case text == b.Text && strings.Contains(more, text):
			text = more
		default:
			text = channel.Join("\n", text, more)
		}
	}
	for _, a := range b.Attachments {
		if !a.isForward() && !a.isPreview() {
			text = channel.Join("\n", text, a.Author, a.text())
		}
	}
	return text
}

// forwardedText returns the messages that the sender passes on. Their mentions are not the sender's.
func (b body) forwardedText() (text string) {
	for _, a := range b.Attachments {
		if a.isForward() {
			label := channel.Note(channel.Join(" from ", "forwarded", cmp.Or(a.Author, a.AuthorID)))
			text = channel.Join("\n", text, channel.Join(" ", label, channel.Join("\n", a.text(), a.forwardedText())))
		}
	}
	return text
}

func (a attachment) text() string {
	own := a.ownText()
	for _, m := range a.Messages {
		own = cmp.Or(own, m.Message.ownText())
	}
	lines := []string{a.Pretext, link(a.TitleLink, a.Title), own}
	for _, field := range a.Fields {
		lines = append(lines, channel.Join(": ", field.Title, field.Value))
	}
	text := cmp.Or(channel.Join("\n", lines...), a.Fallback)
	if a.isForward() { // Its footer is Slack's own.
		return text
	}
	return channel.Join("\n", text, a.Image, a.Footer)
}

func (b body) files() (files []chat.Attachment) {
	for _, f := range b.Files {
		if f.Subtype == "slack_audio" && !strings.HasPrefix(f.Mimetype, "audio/") { // A clip may claim to be video.
			_, container, _ := strings.Cut(f.Mimetype, "video/")
			f.Mimetype = "audio/" + cmp.Or(container, "mp4")
		}
		if f.ID != "" {
			files = append(files, chat.Attachment{ID: f.ID, Type: f.Mimetype, Name: f.Name})
		}
	}
	for _, a := range b.Attachments {
		if a.isForward() {
			files = append(files, a.files()...)
		}
	}
	return files
}

// unnamedType stands for the content of a message that gives no hint of it.
const unnamedType = "unknown"

func (b body) typeName() string {
	switch {
	case len(b.Blocks) > 0 && b.Blocks[0] != nil && b.Blocks[0].Type != "":
		return b.Blocks[0].Type
	case len(b.Attachments) > 0:
		return "attachment"
	}
	return unnamedType
}

var (
	escape   = strings.NewReplacer("<", "&lt;", ">", "&gt;", "&", "&amp;")
	unescape = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
	// linkMarkup matches a link. Its groups are the URL, the URL without its scheme, and the label.
	linkMarkup = regexp.MustCompile(`<([a-zA-Z][\w+.-]*:(?://)?([^<>|]*))(?:\|([^<>]*))?>`)
)

// readable unescapes text, and turns its links into Markdown. An address that Slack linked by itself is left as it was typed.
func readable(mrkdwn string) string {
	return unescape.Replace(linkMarkup.ReplaceAllStringFunc(mrkdwn, func(markup string) string {
		match := linkMarkup.FindStringSubmatch(markup)
		url, bare, label := match[1], match[2], match[3]
		if label == "" || label == url || label == bare {
			return cmp.Or(label, url)
		}
		return "[" + label + "](" + url + ")"
	}))
}

func link(url, label string) string {
	if url == "" {
		return label
	}
	return "<" + url + "|" + label + ">"
}
