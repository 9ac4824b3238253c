package responder

import (
	"context"
	"encoding/json"
	"time"

	"github.com/turngate/turngate/gate"
)

// Model drafts a reply. Its context ends when a newer message supersedes the
// draft. An error is retried with back-off, unless it is [Permanent].
type Model interface {
	Answer(ctx context.Context, turn Turn) (Answer, error)
}

// ModelFunc makes a function a [Model].
type ModelFunc func(ctx context.Context, turn Turn) (Answer, error)

// Answer calls f.
func (f ModelFunc) Answer(ctx context.Context, turn Turn) (Answer, error) { return f(ctx, turn) }

// Answer is a model's draft.
type Answer struct {
	// Text is the reply. If it is empty, and there is no attachment or template, the turn is silent, and nothing is sent.
	Text string
	// Usage is nil if unknown, and is then estimated. It is recorded even beside an error, or for a discarded draft.
	Usage *Usage
	// Truncated says that a limit on its length cut Text off. The reply is marked so.
	Truncated bool
	// Extras goes out with the text. If any of it is wrong, the turn fails.
	Extras *Extras
	// Effects commits with the reply, or with the silence. If one of them is wrong, the turn fails.
	Effects *Effects
	// Memory is any JSON of up to 256 KiB, such as the turn's tool calls and their results. It commits with the
	// reply, or with the silence, and comes back in that line of [Turn.History]. No receiver gets it.
	Memory json.RawMessage
}

// Turn is what a model is asked to answer.
type Turn struct {
	// ID is the same for every draft of the turn, and is the Turn of its [Reply].
	ID           string
	Conversation string
	// Attempt counts the calls for this draft, from 1.
	Attempt int
	// Discarded counts the earlier drafts of this turn that were discarded.
	Discarded int
	// Draft names this one call, for a claim from another process.
	Draft string
	// System is the system text, which may be empty.
	System string
	// History is the latest earlier messages, and the replies that were delivered.
	// A silent answer that had a memory is in it too, with no text. While turns follow closely it keeps its
	// first line, for the sake of the model's cache, until it has twice the length that is configured.
	History []Message
	// Pending is the messages to answer, oldest first. There is at least one, unless Wake is set.
	Pending []Message
	// MorePending says that later messages did not fit, and get a turn of their own.
	MorePending bool
	// TextOnly says that the model refused the turn with its images, so attachments now have only names and types.
	TextOnly bool
	// Cacheable says that the next turn is likely to come soon, with a history that begins as
	// this one does. It is then worth paying to put the prompt into the model's cache.
	Cacheable bool
	// Spare says that History is longer than is configured, for the cache's sake. If that
	// leaves too little room for the answer, return [ErrTooLong] to be asked again with less.
	Spare bool
	// Previous is the turn before, if that ended without a reply, and otherwise nil.
	Previous *Previous
	// State is the JSON that an earlier turn's [Effects] have stored, or nil. A reset removes it.
	State json.RawMessage
	// Wake is set if a wake-up has started the turn. Its After is then how late that is.
	Wake *Wake
	// Refusal is why the commit of this turn's last draft was refused, or nil.
	Refusal gate.Refusals
	// Call carries claims and previews to the worker. It is nil in a turn that a test has built.
	Call Call `json:"-"`
}

// Previous is a turn that ended without a reply. Its JSON is what an agent gets.
// One that was claimed is told of until a reply has arrived, however many turns fail meanwhile.
type Previous struct {
	// Result is failed, silent, stopped, taken_over or withdrawn; or undelivered, for a claimed turn whose reply did not arrive.
	Result string `json:"result"`
	// Claimed says that its side effects may have happened.
	Claimed bool `json:"claimed"`
	// Notes are those of its claims, oldest first.
	Notes    []string  `json:"notes"`
	Messages []Message `json:"messages"`
	// Refusal is why its last commit was refused, if it was.
	Refusal gate.Refusals `json:"-"`
}

// Message is one thing said. Its JSON is what an agent gets.
type Message struct {
	ID     string `json:"id"`
	Role   Role   `json:"role"`
	Text   string `json:"text"`
	Author string `json:"author,omitempty"`
	// Attachments have no URL and no data in a history.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Metadata is the producer's own JSON. A history does not keep it.
	Metadata json.RawMessage `json:"metadata,omitempty"`
	// Memory is that of the [Answer] that a line of a history comes from, or nil.
	Memory json.RawMessage `json:"memory,omitempty"`
	// Button is the id of the button that was tapped, if this is a tap. A history does not keep it.
	Button string `json:"button,omitempty"`
	// Written is when it was sent, if its chat service or its producer has said so.
	Written time.Time `json:"written,omitzero"`
	// Late marks a pending message that is older than the last reply, because an operator has
	// retried it or it has arrived out of order. It is not the newest.
	Late bool `json:"late,omitempty"`
	// Later is how many lines of the history were said after a pending message.
	Later int `json:"-"`
	// Age is that of a pending message, if its Written is known.
	Age time.Duration `json:"-"`
}
