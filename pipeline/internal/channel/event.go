package channel

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// Batch is what one request or one poll brought.
type Batch struct {
	Events []Event
	// Answer is the body that a handshake expects.
	Answer string
}

// Kind is what an event means.
type Kind string

// The kinds of event. Only the first three are input.
const (
	Said    Kind = "said"
	Edited  Kind = "edited"
	Deleted Kind = "deleted"
	// Ignored is known, and says nothing to the bot: a status, a preview, a join, or the bot's own message.
	Ignored Kind = "ignored"
	// Unknown is not a message, and of no known type. A message of an unknown type is Said, with Unread set.
	Unknown   Kind = "unknown"
	Malformed Kind = "malformed"
	// Bounced says that the bot's Message, which the service had accepted, did not arrive. Text is why.
	Bounced Kind = "bounced"
	// Reacted says that a person has put a 👍 on a message, or may have taken one back. It is input only if it answers the bot.
	Reacted Kind = "reacted"
	// Moved says that the chat has a new id, MovedTo. Its conversation goes on.
	Moved Kind = "moved"
	// Passed says only who has the conversation now, in Custody.
	Passed Kind = "passed"
)

// Cause is a reason for a failed send that turngate can work around. Any other reason is the zero value.
type Cause int

// The causes.
const (
	// WindowClosed says that only a template is allowed.
	WindowClosed Cause = iota + 1
	// BadFile says that the service could not fetch or read a file.
	BadFile
)

// Event is something that happened on a service.
type Event struct {
	Kind Kind
	Address
	// Lasting is an id of the chat that outlasts Chat, as a user id outlasts a phone number.
	Lasting string
	MovedTo string

	// Message is an id that is unique within the chat.
	Message string
	// Sent is when it was first sent, or zero if that is unknown. It orders a chat's messages as finely as the service allows.
	Sent time.Time
	// Change identifies an edit or a delete, and is the same in a retry.
	Change string
	// Changed is when an edit was made, or zero if that is unknown.
	Changed time.Time

	User, Author string
	// Text is all that the person meant, with what is not plain text described in brackets.
	Text string
	// Files stay with the service until they are needed, so each has only its ID there, its name and its type. Speech has a type under audio/.
	Files []chat.Attachment
	// Quotes is the id of the message that this one replies to, if the service does not give its words.
	// Quoted is then that message, if the service gives its audio. It is stored as its own author's, so that its transcript is too.
	Quotes string
	Quoted *Event
	// Unread names the type of what Text has only a [Placeholder] for.
	Unread string

	// Button is the id of the button that was tapped, and Tap the id under which an [Acknowledger] is told of that.
	Button, Tap string
	// Reaction is what was Reacted. Message and Sent are then those of the reaction itself.
	Reaction Reaction
	// Cause is why a message bounced.
	Cause Cause

	// Custody is who had the conversation, on a [Desk].
	Custody Custody

	// Album is shared by messages that were sent as one.
	Album string
	// HasThread says that a thread hangs from the message.
	HasThread bool

	Group, Addressed bool
	// ToOthers says that it mentions, or replies to, someone who is not the bot.
	ToOthers bool
	// Staff says that the service itself marks the sender as staff.
	Staff bool
	// Bot says that a bot sent it. In the root of a thread, Own says that it was this one.
	Bot, Own bool
}

// WithIDs returns the event with a prefix before the id of each message that it names.
func (e Event) WithIDs(prefix string) Event {
	e.Message = prefix + e.Message
	if e.Quoted != nil {
		e.Quoted = new(e.Quoted.WithIDs(prefix))
		e.Quotes = e.Quoted.Message
	}
	return e
}

// lasting is the address under which the chat is known for longest.
func (e Event) lasting() Address { return e.inChat(cmp.Or(e.Lasting, e.Chat)) }

// Note describes in brackets what is not plain text, with those of its details that are known.
func Note(label string, details ...string) string {
	return "[" + Join(": ", label, Join(", ", details...)) + "]"
}

// Placeholder stands in for content of a type that cannot be shown, so that the model knows that something was sent.
func Placeholder(contentType string) string {
	return Note("unsupported content", text.Line(contentType, limits.Label))
}

// Replying puts the text that a message replies to before the message's own.
func Replying(quoted, own string) string {
	return Note("replying to", text.Line(quoted, limits.Quote)) + " " + own
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}
