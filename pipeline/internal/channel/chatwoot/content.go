package chatwoot

import (
	"cmp"
	"fmt"
	"mime"
	"net/url"
	"path"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

// content is what a message says.
type content struct {
	Content     string
	ContentType string `json:"content_type"`
	Attachments []attachment
	Attributes  struct {
		Deleted   bool
		ReplyTo   int64  `json:"in_reply_to"`
		Error     string `json:"external_error"`
		Echo      bool   `json:"external_echo"`
		Rule      any    `json:"automation_rule_id"`
		Items     []item
		Submitted []item `json:"submitted_values"`
		Email     email
	} `json:"content_attributes"`
}

type email struct {
	Subject   string
	AutoReply bool `json:"auto_reply"`
	// Despite its name, Quoted is the mail without the earlier ones that it quotes.
	Text struct{ Quoted string } `json:"text_content"`
	HTML struct{ Quoted string } `json:"html_content"`
}

type attachment struct {
	Kind      string  `json:"file_type"`
	Type      string  `json:"content_type"`
	URL       string  `json:"data_url"`
	Title     string  `json:"fallback_title"`
	Latitude  float64 `json:"coordinates_lat"`
	Longitude float64 `json:"coordinates_long"`
}

// fill gives an event the message's words and files. A file has its URL as its id.
func (c content) fill(e channel.Event) channel.Event {
	mail := c.Attributes.Email
	var parts []string
	if mail.Subject != "" {
		parts = append(parts, channel.Note("subject", mail.Subject))
	}
	parts = append(parts, cmp.Or(mail.Text.Quoted, mail.HTML.Quoted, c.Content))
	for _, a := range c.Attachments {
		switch a.Kind {
		case "image", "audio", "video", "file":
			e.Files = append(e.Files, a.file())
		case "location":
			parts = append(parts, channel.Note("location", a.Title, fmt.Sprint(a.Latitude), fmt.Sprint(a.Longitude)))
		case "contact":
			parts = append(parts, channel.Note("contact", a.Title))
		case "fallback":
			parts = append(parts, channel.Note("link", a.Title, a.URL))
		default:
			e.Unread = a.Kind
			parts = append(parts, channel.Placeholder(a.Kind))
		}
	}
	e.Text = channel.Join(" ", parts...)
	if strings.TrimSpace(e.Text) == "" && len(e.Files) == 0 {
		e.Unread = cmp.Or(c.ContentType, "empty")
		e.Text = channel.Placeholder(e.Unread)
	}
	if quoted := c.Attributes.ReplyTo; quoted > 0 {
		e.Quotes = fmt.Sprint(quoted)
	}
	e.Bot = mail.AutoReply
	return e
}

// usualTypes is for a file whose type is missing, or is not of its kind.
var usualTypes = map[string]string{"image": "image/jpeg", "audio": "audio/ogg", "video": "video/mp4"}

// longestURL keeps a message storable, whatever its files are called.
const longestURL = 4 << 10

func (a attachment) file() chat.Attachment {
	var file chat.Attachment
	if len(a.URL) <= longestURL {
		file.ID = a.URL
	}
	if u, err := url.Parse(a.URL); err == nil && path.Ext(u.Path) != "" {
		file.Name = path.Base(u.Path)
	}
	file.Type = cmp.Or(a.Type, mime.TypeByExtension(path.Ext(file.Name)))
	if container, isVideo := strings.CutPrefix(file.Type, "video/"); isVideo && a.Kind == "audio" {
		file.Type = "audio/" + container
	}
	if usual := usualTypes[a.Kind]; usual != "" && !strings.HasPrefix(file.Type, a.Kind+"/") {
		file.Type = usual
	}
	return file
}
