package responder

import (
	"cmp"
	"slices"
	"strings"
)

// Text is the pending messages as one: a line each, behind its author's name.
// An attachment is named in brackets.
func (t Turn) Text() string {
	lines := make([]string, len(t.Pending))
	for i, m := range t.Pending {
		lines[i] = m.rendered()
	}
	return strings.Join(lines, "\n")
}

// Prompt is the turn as a chat model takes it: the system text, the history
// with each run of one role joined, and then [Turn.Text] as one user message.
// Staff speak on the assistant's side.
func (t Turn) Prompt() []Message {
	var prompt []Message
	if t.System != "" {
		prompt = append(prompt, Message{Role: System, Text: t.System})
	}
	for _, m := range t.History {
		role := m.Role
		if role == Staff {
			role, m.Author = Assistant, strings.TrimSpace(m.Author+" (staff)")
		}
		if last := len(prompt) - 1; last >= 0 && prompt[last].Role == role {
			prompt[last].Text += "\n" + m.rendered()
		} else {
			prompt = append(prompt, Message{Role: role, Text: m.rendered()})
		}
	}
	return append(prompt, Message{Role: User, Text: t.Text()})
}

// Part is a piece of a prompt's last message: text, or an image.
type Part struct {
	Text  string
	Image *Attachment
}

// Parts is [Turn.Text] for a model that sees images. Each comes just before its caption.
func (t Turn) Parts() (parts []Part) {
	for _, m := range t.Pending {
		for _, a := range m.Attachments {
			if a.viewable() {
				parts = append(parts, Part{Image: &a})
			}
		}
		parts = append(parts, Part{Text: m.rendered()})
	}
	return parts
}

// viewable allows the formats that model APIs have in common.
func (a Attachment) viewable() bool {
	return slices.Contains([]string{"image/jpeg", "image/png", "image/gif", "image/webp"}, a.Type) && (a.URL != "" || len(a.Data) > 0)
}

// rendered puts the author before every line, so that nobody can write a line in another's name.
func (m Message) rendered() string {
	text := m.Text
	for _, a := range slices.Backward(m.Attachments) {
		text = strings.TrimSuffix("[attached: "+cmp.Or(a.Name, a.Type)+"] "+text, " ")
	}
	if m.Author == "" {
		return text
	}
	return m.Author + ": " + strings.ReplaceAll(text, "\n", "\n"+m.Author+": ")
}
