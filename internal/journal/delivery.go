package journal

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// Attempt announces that a reply is about to be sent again. The commit itself
// announces the first attempt.
type Attempt struct {
	Reply  uint64 `json:"reply"`
	Number int    `json:"number"`
}

// Delivery is the result of sending a reply, or one part of it.
type Delivery string

// The results of sending.
const (
	Delivered   Delivery = "delivered"
	Undelivered Delivery = "failed"
	Unknown     Delivery = "unknown"   // it may have arrived
	Partial     Delivery = "partial"   // a piece is still to be sent
	Cancelled   Delivery = "cancelled" // a pause or a stop ended its retries
	Split       Delivery = "split"     // the receiver asked for the reply in parts; only a Part has this result
)

// ErrNotYet means that a receiver's rate limit holds a piece back. The result is then Partial.
var ErrNotYet = errors.New("held back")

// ErrOtherWorker means that this worker's settings do not let it send a piece. The conversation is then offered to the others.
var ErrOtherWorker = errors.New("another worker must send it")

// Receipt records how far an attempt got.
type Receipt struct {
	Reply   uint64    `json:"reply"`
	Attempt int       `json:"attempt"`
	Result  Delivery  `json:"result"`
	Parts   []Part    `json:"parts"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Heard says that a chat service has taken all of it, whatever other receivers did.
	Heard bool `json:"heard,omitempty"`
}

// ForPerson is the result as far as the person is concerned, which decides whether the reply is history.
func (r Receipt) ForPerson() Delivery {
	if r.Heard {
		return Delivered
	}
	return r.Result
}

// Final reports whether no attempt follows.
func (r Receipt) Final() bool { return r.RetryAt.IsZero() }

// Retrying reports whether the attempt has failed, and another follows.
func (r Receipt) Retrying() bool { return !r.Final() && r.Result != Partial }

// Cause is the first error of its parts.
func (r Receipt) Cause() (cause string) {
	for _, part := range r.Parts {
		cause = cmp.Or(cause, part.Error)
	}
	return cause
}

// Lacking is the first receiver that needs another attempt, or "".
func (r Receipt) Lacking() string {
	for _, part := range r.Parts {
		if !part.Done() {
			return part.Receiver
		}
	}
	return ""
}

// AttemptOf returns which attempt at which reply an [Attempt] or a [Receipt] is about, and zeros for any other body.
func AttemptOf(body Body) (reply uint64, number int) {
	switch body := body.(type) {
	case Attempt:
		return body.Reply, body.Number
	case Receipt:
		return body.Reply, body.Attempt
	}
	return 0, 0
}

// Part is one piece of a reply for one receiver.
type Part struct {
	Receiver  string   `json:"receiver"`
	Index     int      `json:"index,omitempty"` // for a receiver that takes a reply in pieces
	Result    Delivery `json:"result"`
	Error     string   `json:"error,omitempty"`
	Permanent bool     `json:"permanent,omitempty"`
	// NotBefore ends the wait that the receiver asked for when it refused the piece.
	NotBefore time.Time `json:"not_before,omitzero"`
	// Message is the id by which the receiver knows the piece.
	Message string `json:"message,omitempty"`
	// Rendered says that the reply was cut into pieces as Markdown. All its pieces must be cut the same way.
	Rendered bool `json:"rendered,omitempty"`
	// Template says that the reply's template went in place of this piece and all that follow.
	Template bool `json:"template,omitempty"`
	// Cut is what the receiver asked for, if the result is Split. The parts follow from index 1.
	Cut Cut `json:"cut,omitzero"`
}

// Cut is how a reply is cut into parts for a receiver of the user's own.
type Cut struct {
	Size     int  `json:"size"`
	Markdown bool `json:"markdown,omitempty"`
}

// Succeeded reports whether the part arrived, or was answered with a request for parts.
func (p Part) Succeeded() bool { return p.Result == Delivered || p.Result == Split }

// Done reports whether the part needs no further attempt.
func (p Part) Done() bool { return p.Succeeded() || p.Permanent }

// Piece is a [Part] that is ready to be sent.
type Piece struct {
	Send     func(context.Context) (Sent, error)
	Rendered bool
}

// Sent is what became of a piece, as its [Part] records it.
type Sent struct {
	Message  string
	Template bool
	Cut      Cut
}

// Bounce is a receiver's report that a part which it had accepted did not arrive.
type Bounce struct {
	Reply   uint64 `json:"reply"`
	Turn    string `json:"turn"`    // the id of that outcome
	Message string `json:"message"` // as in the [Part]
	Error   string `json:"error"`
}
