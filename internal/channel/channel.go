// Package channel connects chat services to conversations. A package for each
// service implements [Channel], and a [Link] does all that they have in common.
//
// An event is acknowledged only once it is stored, and stored once however
// often it is retried. A reply leaves in pieces, each with a receipt of its own.
// No service takes an idempotency key, so the piece in flight at a crash may
// arrive twice.
package channel

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
)

// Errors of [Channel.Receive].
var (
	ErrForged    = errors.New("the signature or secret is wrong or stale; check that turngate and the service have the same secret, and the same time")
	ErrNoWebhook = errors.New("this channel has no webhook here; set its token and its secret")
)

// Channel speaks one service's API. A refusal by the service is a [*Refusal].
type Channel interface {
	Traits() Traits
	// Receive verifies a webhook request, and reads its events.
	Receive(r *http.Request, body []byte) (Batch, error)
	// Send posts text that fits Traits.Limit, and never as markup.
	Send(ctx context.Context, to Address, text string) error
	// Typing shows that an answer to a message is on its way.
	Typing(ctx context.Context, to Address, message string) error
	// Download fetches a file of up to limit bytes. A producer may have forged its id.
	Download(ctx context.Context, file string, limit int) ([]byte, error)
}

// Poller is a channel that polls for its events.
type Poller interface {
	// Poll waits for events, and confirms those before offset. It returns the offset that would confirm these.
	Poll(ctx context.Context, offset int64) (batch Batch, next int64, err error)
}

// Traits are the fixed facts of a service.
type Traits struct {
	// Name begins the ids of its conversations, and names it in routes, receipts and metrics.
	Name string
	// Limit is the longest message, in UTF-16 units after escaping.
	Limit    int
	Escaping map[rune]string
	// Pace is the least time between two messages to a chat, and Rate the most a second to all.
	Pace func(chat string) time.Duration
	Rate int
	// TypingEvery is how often the typing sign is renewed.
	TypingEvery time.Duration
	// Retries is how long the service keeps repeating a webhook.
	Retries time.Duration
}

// Address is where a conversation is. On WhatsApp, Thread is the business's number.
type Address struct{ Chat, Thread string }

func (t Traits) conversation(a Address) string {
	return strings.TrimSuffix(t.Name+":"+a.Chat+":"+a.Thread, ":")
}

// address parses a conversation id, and reports whether it is this channel's.
func (t Traits) address(conversation string) (Address, bool) {
	rest, ok := strings.CutPrefix(conversation, t.Name+":")
	chat, thread, _ := strings.Cut(rest, ":")
	return Address{chat, thread}, ok && chat != ""
}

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
	// Ignored is a status, a preview, or the bot's own message.
	Ignored   Kind = "ignored"
	Unknown   Kind = "unknown"
	Malformed Kind = "malformed"
	// Bounced says that a reply that the service had accepted did not arrive. Text is why.
	Bounced Kind = "bounced"
)

// Event is something that happened on a service.
type Event struct {
	Kind Kind
	Address
	// Message is an id that is unique within the chat, and Sent is when it was first sent.
	Message string
	Sent    time.Time
	// Change identifies an edit or a delete, and is the same in a retry.
	Change string

	User, Author string
	Text         string
	Files        []File

	// Album is shared by messages that were sent as one.
	Album string

	Group, Addressed bool
	// Staff says that the service itself marks the sender as staff.
	Staff bool
	Bot   bool
}

// File is an attachment that stays with the service until a model needs it.
type File struct{ ID, Type, Name string }
