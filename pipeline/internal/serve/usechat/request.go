// Package usechat translates between the AI SDK's UI message stream, which its useChat speaks, and a conversation. It is pure.
//
// That protocol cannot take text back. So only a committed reply is text, and a preview is transient data, which is no part of any message.
// Some versions of the SDK can change only a page's last message, so a preview in a message would stay there once the person had written again.
package usechat

import (
	"errors"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

// Request is what useChat posts. Only its last message is new.
type Request struct {
	Messages  []message `json:"messages,omitempty"`
	Trigger   string    `json:"trigger,omitempty"`
	MessageID string    `json:"messageId,omitempty"`
	// Button is not the SDK's. A page adds it to the body for a tap.
	Button journal.ButtonID `json:"button,omitempty"`
}

type message struct {
	ID    string `json:"id"`
	Role  string `json:"role"`
	Parts []part `json:"parts"`
}

type part struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	MediaType string `json:"mediaType,omitempty"`
	Filename  string `json:"filename,omitempty"`
	URL       string `json:"url,omitempty"`
}

// Regenerates reports whether the page asks again about a message that it has sent before.
func (r Request) Regenerates() bool { return r.Trigger == "regenerate-message" }

// Said returns the new message.
func (r Request) Said() (journal.Message, error) {
	if len(r.Messages) == 0 || r.Messages[len(r.Messages)-1].Role != "user" {
		return journal.Message{}, errors.New(`"messages" does not end with one of the user's; send what useChat sends, and leave tools to your own agent`)
	}
	if r.MessageID != "" && !r.Regenerates() {
		return journal.Message{}, errors.New("this route cannot replace a message; send a new one")
	}
	last := r.Messages[len(r.Messages)-1]
	if last.ID == "" && r.Regenerates() {
		return journal.Message{}, errors.New(`the last message has no "id", so there is none to regenerate; send what useChat sends`)
	}
	m := journal.Message{Message: chat.Message{ID: last.ID, Button: string(r.Button)}}
	var texts []string
	for _, p := range last.Parts {
		switch p.Type {
		case "text":
			texts = append(texts, p.Text)
		case "file":
			file, err := chat.AttachmentAt(p.URL, p.MediaType, p.Filename)
			if err != nil {
				return m, err
			}
			m.Attachments = append(m.Attachments, file)
		}
	}
	m.Text = strings.Join(texts, "\n")
	return m, nil
}
