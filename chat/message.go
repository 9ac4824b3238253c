package chat

import (
	"encoding/json"
	"time"
)

// Role is who said something, in the words of chat model APIs.
type Role string

// The roles.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	// Staff is a person on the bot's side.
	Staff Role = "staff"
)

// Message is something that a person said. It needs text or an attachment.
type Message struct {
	// ID is optional, and unique within the conversation. A repeated one is stored once.
	ID   string `json:"id,omitempty"`
	Text string `json:"text"`
	// Author is put before each of the message's lines in the prompt. Set it in a group.
	Author      string       `json:"author,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Metadata is any JSON. It reaches the model, and comes back with the reply.
	Metadata json.RawMessage `json:"metadata,omitempty"`
	// Context keeps the message for later prompts, without asking for a reply.
	Context bool `json:"context,omitempty"`
	// Staff marks context that was written by your own staff.
	Staff bool `json:"staff,omitempty"`
	// Pause, which needs Staff, pauses the bot for STAFF_PAUSE from just before this message.
	Pause bool `json:"pause,omitempty"`
	// Button is the id of a reply's button, if the message is a tap on that.
	Button string `json:"button,omitempty"`
	// Written is when the person wrote it, or zero. It puts messages in order, and tells the model of an old one.
	Written time.Time `json:"written,omitzero"`
}

// NeedsAnswer reports whether m asks for a reply.
func (m Message) NeedsAnswer() bool { return !m.Context && !m.Staff }

// Say is something that staff or your application says to a person. It is sent as a reply is.
type Say struct {
	// ID makes it safe to say again after an error.
	ID string `json:"id,omitempty"`
	// Role is Staff or Assistant, and is what later turns see it as.
	Role   Role   `json:"role"`
	Text   string `json:"text"`
	Author string `json:"author,omitempty"`
	// Metadata is any JSON. It comes back with the reply that sends this.
	Metadata json.RawMessage `json:"metadata,omitempty"`
	Extras
}

// Ack says that input is stored.
type Ack struct {
	// ID is the message's own id, or the one that it was given.
	ID string `json:"id,omitempty"`
	// Seq is the place in the log.
	Seq uint64 `json:"seq"`
	// Duplicate is true for a message that was stored before. Seq is then that of the first copy.
	Duplicate bool `json:"duplicate"`
}
