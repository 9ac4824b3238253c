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
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

// Errors of [Channel.Receive].
var (
	ErrForged    = api.NewProblem(http.StatusUnauthorized, "the signature or secret is wrong or stale; check that turngate and the service have the same secret, and the same time")
	ErrNoWebhook = api.NewProblem(http.StatusNotFound, "this channel has no webhook here; set its token and its secret")
)

// Channel speaks one service's API. A refusal by the service is a [*Refusal].
type Channel interface {
	Traits() Traits
	// Receive verifies a webhook request, and reads its events.
	Receive(r *http.Request, body []byte) (Batch, error)
	// Send posts one form of a piece. It returns the id that events will call the message by.
	Send(ctx context.Context, to Address, form Form) (message string, err error)
	// Typing shows that an answer to a message is on its way.
	Typing(ctx context.Context, to Address, message string) error
	// Download opens a file. A producer may have forged its id.
	Download(ctx context.Context, file string) (io.ReadCloser, error)
}

// Poller is a channel that polls for its events.
type Poller interface {
	// Poll waits for events, and confirms those before offset. It returns the offset that would confirm these.
	Poll(ctx context.Context, offset int64) (batch Batch, next int64, err error)
}

// Acknowledger is a channel that wants to be told that a tap has arrived.
type Acknowledger interface {
	Acknowledge(ctx context.Context, tap string) error
}

// ThreadReader is a channel whose threads hang from a message of the chat, with that message's id as their own.
type ThreadReader interface {
	// Root fetches the message that a thread hangs from.
	Root(ctx context.Context, thread Address) (Event, error)
}

// Traits are the fixed facts of a service, and of the account there.
type Traits struct {
	// Name begins the ids of its conversations, and names it in routes, receipts and metrics.
	Name string
	// Account is the id of the bot that the token is for. It is empty on a service whose chats each belong to one account.
	Account string
	Markup  markup.Dialect
	// Takes reports whether a form with buttons or a file is within the service's limits.
	Takes func(Form) bool
	// ButtonText is the longest text that can have buttons under it. With 0 they always get a message of their own.
	ButtonText int
	// Window is how long after a person's message free text is allowed. It is 0 for a service that needs no templates.
	Window time.Duration
	// Pace is the least time between two messages to a chat, and Rate the most a second to all.
	Pace func(chat string) time.Duration
	Rate int
	// TypingEvery is how often the typing sign is renewed.
	TypingEvery time.Duration
	// CountsByChat says that each chat numbers its messages from 1, so a conversation that has moved meets the same ids again.
	CountsByChat bool
	// KeepsID reports whether a chat has had its id from the start, and so has no alias to look up. If it is nil, any chat may have one.
	KeepsID func(chat string) bool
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
