package responder

import "github.com/turngate/turngate/chat"

// The words that a bot shares with producers and receivers. Package chat describes their fields.
type (
	// Reply is a committed answer.
	Reply = chat.Reply
	// Extras is what a reply has beside its text.
	Extras = chat.Extras
	// Button is a choice that a person can tap.
	Button = chat.Button
	// Template names a message that Meta has approved.
	Template = chat.Template
	// Attachment is a file.
	Attachment = chat.Attachment
	// Usage counts the tokens of one model call.
	Usage = chat.Usage
	// Role is who said a message.
	Role = chat.Role
)

// The roles of a prompt. Staff occurs only in a history.
const (
	System    = chat.System
	User      = chat.User
	Assistant = chat.Assistant
	Staff     = chat.Staff
)
