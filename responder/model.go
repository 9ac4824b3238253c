package responder

import (
	"context"
	"strings"
)

// Model drafts a reply. Its context ends when a newer message supersedes the
// draft. An error is retried with back-off, unless it is [Permanent].
type Model interface {
	Answer(ctx context.Context, turn Turn) (Answer, error)
}

// ModelFunc makes a function a [Model].
type ModelFunc func(ctx context.Context, turn Turn) (Answer, error)

// Answer calls f.
func (f ModelFunc) Answer(ctx context.Context, turn Turn) (Answer, error) { return f(ctx, turn) }

// Answer is a model's draft.
type Answer struct {
	// Text is the reply. If it is empty the turn is silent, and nothing is sent.
	Text string
	// Usage is nil if unknown. It is recorded even beside an error, or for a discarded draft.
	Usage *Usage
}

// Usage counts the tokens of one model call.
type Usage struct{ Input, Output int }

// Turn is what a model is asked to answer.
type Turn struct {
	// ID is the same for every draft of the turn, and becomes the id of its reply.
	ID           string
	Conversation string
	// Attempt counts the calls for this draft, from 1.
	Attempt int
	// System is the system text, which may be empty.
	System string
	// History is the latest earlier messages, and the replies that were delivered.
	History []Message
	// Pending is the messages to answer, oldest first. There is at least one.
	Pending []Message
}

// Role is who said a message, in the words of chat model APIs.
type Role string

// The roles of a prompt.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one thing said.
type Message struct {
	ID   string
	Role Role
	Text string
}

// Text is the pending messages as one, a line each.
func (t Turn) Text() string {
	lines := make([]string, len(t.Pending))
	for i, m := range t.Pending {
		lines[i] = m.Text
	}
	return strings.Join(lines, "\n")
}

// Prompt is the turn as a chat model takes it: the system text, the history
// with each run of one role joined, and then [Turn.Text] as one user message.
func (t Turn) Prompt() []Message {
	var prompt []Message
	if t.System != "" {
		prompt = append(prompt, Message{Role: System, Text: t.System})
	}
	for i, m := range t.History {
		if i > 0 && m.Role == t.History[i-1].Role {
			prompt[len(prompt)-1].Text += "\n" + m.Text
		} else {
			prompt = append(prompt, Message{Role: m.Role, Text: m.Text})
		}
	}
	return append(prompt, Message{Role: User, Text: t.Text()})
}
