package journal

import (
	"encoding/json"
	"errors"
	"time"
)

// Entry is one record of a conversation's log.
type Entry struct {
	Seq  uint64
	At   time.Time // by the server's clock
	Body Body
}

// Body is a [Message], a [Control], [Junk] or a [Record].
type Body interface{ isBody() }

// Record is an entry that turngate itself writes, on condition of the one before it.
type Record interface {
	Body
	kind() string
}

// Junk is an entry that cannot be used. It is skipped.
type Junk struct {
	Reason string `json:"reason"`
}

// Result is how a turn ended.
type Result string

// The ways in which a turn ends.
const (
	Replied Result = "replied"
	Silent  Result = "silent"
	Failed  Result = "failed"
	// Withdrawn, Stopped and TakenOver end messages that were deleted, stopped or paused.
	Withdrawn Result = "withdrawn"
	Stopped   Result = "stopped"
	TakenOver Result = "taken_over"
	// Noted ends no messages. It carries forward a change of the history or the pause.
	Noted Result = "noted"
)

// Outcome ends a turn, and holds what outlives it. Its History and Pause are as
// of Through, and later input applies on top of them.
type Outcome struct {
	ID        string          `json:"id"`
	Result    Result          `json:"result"`
	At        time.Time       `json:"at"`
	Asked     time.Time       `json:"asked,omitzero"`     // when the last message that it replies to was stored
	Previous  uint64          `json:"previous,omitempty"` // the outcome before this one
	Through   uint64          `json:"through"`            // all input up to here is dealt with
	Covers    []uint64        `json:"covers"`
	Answers   []string        `json:"answers"` // the ids of the messages in Covers
	Text      string          `json:"text,omitempty"`
	Overtaken bool            `json:"overtaken,omitempty"`
	Error     string          `json:"error,omitempty"`
	Drafts    []Draft         `json:"drafts,omitempty"`   // the latest discarded ones, then the committed one
	Discards  int             `json:"discards,omitempty"` // all of them, described or not
	Usage     *Usage          `json:"usage,omitempty"`    // of all drafts; nil if none was reported
	Wasted    *Usage          `json:"wasted,omitempty"`   // the part of Usage spent on discarded drafts
	History   []Line          `json:"history,omitempty"`  // up to, and without, this turn's reply
	Pause     *Pause          `json:"pause,omitempty"`
	Deleted   []uint64        `json:"deleted,omitempty"` // messages withdrawn while others stayed pending
	Metadata  json.RawMessage `json:"metadata,omitempty"`
	Claimed   bool            `json:"claimed,omitempty"`
	Resends   uint64          `json:"resends,omitempty"` // the outcome whose reply this one sends again
	Sent      []Part          `json:"sent,omitempty"`    // the parts of that reply that arrived
}

// Pause is a person's hold on a conversation.
type Pause struct {
	Until time.Time `json:"until,omitzero"` // zero: until it is resumed
	Why   string    `json:"why,omitempty"`
}

// Holds reports whether p, which may be nil, is in force at a time.
func (p *Pause) Holds(at time.Time) bool { return p != nil && (p.Until.IsZero() || at.Before(p.Until)) }

// Claim says that a model call may have had side effects, so its turn must not run again.
type Claim struct {
	ID      string    `json:"id"` // of the turn
	Worker  string    `json:"worker"`
	Call    time.Time `json:"call"` // when it started
	Covers  []uint64  `json:"covers"`
	Answers []string  `json:"answers"`
}

// Resend is an operator's wish to deliver again a reply whose delivery failed.
type Resend struct {
	Reply   uint64  `json:"reply"`
	Outcome Outcome `json:"outcome"` // only what a delivery needs
}

// Draft is one try at answering: a window, then one or more model calls.
type Draft struct {
	Worker      string    `json:"worker"`
	Opened      time.Time `json:"opened"`
	Closed      time.Time `json:"closed"`
	Calls       []Call    `json:"calls"`
	Discarded   Reason    `json:"discarded,omitempty"`
	Speculative bool      `json:"speculative,omitempty"` // it began before its window closed
}

// Is reports whether d and other describe the same draft.
func (d Draft) Is(other Draft) bool {
	return d.Worker == other.Worker && len(d.Calls) > 0 && len(other.Calls) > 0 && d.Calls[0].Started.Equal(other.Calls[0].Started)
}

// Usage sums what the draft's calls reported.
func (d Draft) Usage() (sum *Usage) {
	for _, call := range d.Calls {
		sum = sum.Plus(call.Usage)
	}
	return sum
}

// Reason is why a draft was discarded.
type Reason string

// The reasons for a discard.
const (
	Superseded  Reason = "superseded"  // a newer message arrived
	Early       Reason = "early"       // it was speculative, and a message arrived within its window
	Edited      Reason = "edited"      // one of its messages was edited or deleted
	Halted      Reason = "halted"      // the conversation was paused or stopped
	Interrupted Reason = "interrupted" // the worker stopped, or lost its lease
	Answered    Reason = "answered"    // another worker committed first
)

// Call is one request to the model.
type Call struct {
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	Usage   *Usage    `json:"usage,omitempty"`
	Error   string    `json:"error,omitempty"`
}

// Usage counts tokens. A nil *Usage is unknown, which is not zero.
type Usage struct {
	Input  int `json:"input"`
	Output int `json:"output"`
}

// Plus adds what is known of two counts.
func (u *Usage) Plus(other *Usage) *Usage {
	switch {
	case u == nil:
		return other
	case other == nil:
		return u
	}
	return &Usage{Input: u.Input + other.Input, Output: u.Output + other.Output}
}

// Role is who said a line.
type Role string

// Those who speak in a conversation.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Staff     Role = "staff"
)

// Line is one message or reply of a conversation's history.
type Line struct {
	Role        Role         `json:"role"`
	ID          string       `json:"id"`
	Seq         uint64       `json:"seq,omitempty"` // of a message
	Text        string       `json:"text"`
	Delivery    Delivery     `json:"delivery,omitempty"` // of a reply
	Author      string       `json:"author,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"` // their names and types only
}

// Discard records a draft that was thrown away, and opens a new window.
type Discard struct {
	After uint64    `json:"after,omitempty"` // the last outcome when the draft began
	At    time.Time `json:"at"`
	Draft Draft     `json:"draft"`
}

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
	Partial     Delivery = "partial"   // another piece follows; of a part, that it is that piece
	Cancelled   Delivery = "cancelled" // a pause or a stop ended its retries
)

// ErrNotYet is how a receiver that keeps to a pace holds a piece back. That is Partial, and no failure.
var ErrNotYet = errors.New("held back")

// Receipt records how far an attempt got.
type Receipt struct {
	Reply   uint64    `json:"reply"`
	Attempt int       `json:"attempt"`
	Result  Delivery  `json:"result"`
	Parts   []Part    `json:"parts"`
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// Final reports whether no attempt follows.
func (r Receipt) Final() bool { return r.RetryAt.IsZero() }

// Part is one piece of a reply for one receiver.
type Part struct {
	Receiver  string   `json:"receiver"`
	Index     int      `json:"index,omitempty"` // for a receiver that takes a reply in pieces
	Result    Delivery `json:"result"`
	Error     string   `json:"error,omitempty"`
	Permanent bool     `json:"permanent,omitempty"`
}

// Done reports whether the part needs no further attempt.
func (p Part) Done() bool { return p.Result == Delivered || p.Permanent }

func (Message) isBody() {}
func (Junk) isBody()    {}
func (Control) isBody() {}
func (Claim) isBody()   {}
func (Resend) isBody()  {}
func (Outcome) isBody() {}
func (Discard) isBody() {}
func (Attempt) isBody() {}
func (Receipt) isBody() {}

func (Outcome) kind() string { return "outcome" }
func (Discard) kind() string { return "discard" }
func (Attempt) kind() string { return "attempt" }
func (Receipt) kind() string { return "receipt" }
func (Claim) kind() string   { return "claim" }
func (Resend) kind() string  { return "resend" }

// KindOf names a body as its header does.
func KindOf(body Body) string {
	switch body := body.(type) {
	case Record:
		return body.kind()
	case Control:
		return string(body.Kind)
	case Message:
		return "message"
	default:
		return "junk"
	}
}

// IsInput reports whether a body needs an outcome before it can be acknowledged.
func IsInput(body Body) bool {
	switch body := body.(type) {
	case Message, Resend:
		return true
	case Control:
		return body.Kind != Typing
	default:
		return false
	}
}
