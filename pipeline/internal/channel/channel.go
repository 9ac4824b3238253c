// Package channel connects chat services to conversations. A package for each
// service declares a [Service] and implements [Channel], and a [Link] does all
// that they have in common.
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

	"github.com/turngate/turngate/api"
)

// Errors of [Channel.Receive].
var (
	ErrForged    = api.NewProblem(http.StatusUnauthorized, "the signature or secret is wrong or stale; check that turngate and the service have the same secret, and the same time")
	ErrNoWebhook = api.NewProblem(http.StatusNotFound, "this channel has no webhook here; set its token and its secret")
)

// Channel speaks one service's API. A refusal by the service is a [*Refusal].
// What only some services can do is in further interfaces, which a channel may implement.
type Channel interface {
	// Receive verifies a webhook request, and reads its events.
	Receive(r *http.Request, body []byte) (Batch, error)
	// Send posts one form of a piece. It returns the id that events will call the message by.
	Send(ctx context.Context, to Address, form Form) (message string, err error)
}

// Typer is a channel that has a typing sign.
type Typer interface {
	// Typing shows that an answer to a message is on its way.
	Typing(ctx context.Context, to Address, message string) error
}

// TypingStopper is a [Typer] whose sign a message does not end.
type TypingStopper interface {
	StopTyping(ctx context.Context, to Address) error
}

// Downloader is a channel whose messages can have files.
type Downloader interface {
	// Download opens a file. A producer may have forged its id.
	Download(ctx context.Context, file string) (io.ReadCloser, error)
}

// Poller is a channel that polls for its events.
type Poller interface {
	// Poll waits for events, and confirms those before cursor, which is empty at first. It returns the cursor that would confirm these.
	Poll(ctx context.Context, cursor string) (batch Batch, next string, err error)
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
