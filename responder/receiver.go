package responder

import (
	"context"
)

// Receiver takes replies to where people read them. An error is retried with
// back-off, unless it is [Permanent], and holds up only that conversation.
type Receiver interface {
	Receive(ctx context.Context, reply Reply) error
}

// ReceiverFunc makes a function a [Receiver].
type ReceiverFunc func(ctx context.Context, reply Reply) error

// Receive calls f.
func (f ReceiverFunc) Receive(ctx context.Context, reply Reply) error { return f(ctx, reply) }
