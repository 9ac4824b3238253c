package chat

import "encoding/json"

// Reply is a committed answer. Its JSON is what the reply stream and the webhook carry.
type Reply struct {
	// ID is the same each time that the reply is sent. It is the turn's, unless a restart came between the turn's messages.
	ID string `json:"id"`
	// Turn is the id of the turn that it answers.
	Turn         string `json:"turn"`
	Conversation string `json:"conversation"`
	// Seq grows with each reply, so a receiver can drop a copy that comes late.
	Seq  uint64 `json:"seq"`
	Text string `json:"text"`
	// Part counts from 1 to Parts, for a receiver that has asked for parts. ID and Text are then the part's own,
	// and only the last has the Extras.
	Part  int `json:"part,omitempty"`
	Parts int `json:"parts,omitempty"`
	// Answers is the ids of the messages that it covers.
	Answers []string `json:"answers"`
	// Overtaken says that newer messages exist, and that another turn follows.
	Overtaken bool `json:"overtaken"`
	// Truncated says that a limit on its length cut the text off.
	Truncated bool `json:"truncated,omitempty"`
	// Failed says that the turn failed, and that Text is FAILURE_TEXT.
	Failed bool `json:"failed,omitempty"`
	// Metadata is that of the newest of those messages that has any.
	Metadata json.RawMessage `json:"metadata,omitempty"`
	// Role is set if it is no turn's reply, but something that staff or the application said. Answers then has the id of that.
	Role   Role   `json:"role,omitempty"`
	Author string `json:"author,omitempty"`
	Extras
}

// Extras is what a reply has beside its text. A chat service that has no such thing gets it as text.
type Extras struct {
	// Buttons are up to ten choices. A tap arrives as a [Message] with the button's id.
	Buttons []Button `json:"buttons,omitempty"`
	// Attachments each have a URL or data.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Data is any JSON, for your own receiver. No chat service gets it.
	Data json.RawMessage `json:"data,omitempty"`
	// Template is sent on WhatsApp in place of all else, if the person has not written for 24 hours.
	Template *Template `json:"template,omitempty"`
}

// Button is a choice that a person can tap. Its ID has up to 64 bytes.
type Button struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

// Template names a message that Meta has approved. Parameters fill the places in its body, in order.
type Template struct {
	Name       string   `json:"name"`
	Language   string   `json:"language"`
	Parameters []string `json:"parameters,omitempty"`
}

// IsEmpty reports whether there is nothing beside the text.
func (x Extras) IsEmpty() bool {
	return len(x.Buttons)+len(x.Attachments)+len(x.Data) == 0 && x.Template == nil
}

// NeedsNoText reports whether the extras make a reply by themselves.
func (x Extras) NeedsNoText() bool { return len(x.Attachments) > 0 || x.Template != nil }
