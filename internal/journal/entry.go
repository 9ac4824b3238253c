package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/tracing"
	"github.com/turngate/turngate/internal/window"
)

// Entry is one record of a conversation's log.
type Entry struct {
	Seq  uint64
	At   time.Time // by the server's clock
	Body Body
}

// Body is a [Message], a [Control], [Junk] or a [Record].
type Body interface{ kind() string }

// Record is an entry that turngate itself writes. Except for a [Bounce] and a [Say], it is stored only if the entry before it is still the last.
type Record interface {
	Body
	isRecord()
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
	// Noted ends no messages. It carries forward a change of the history or the pause, or drops a wake-up that was called off.
	Noted Result = "noted"
	// Unheard occurs only in a [Recap]: the turn was replied, and its reply did not arrive.
	Unheard Result = "undelivered"
)

// Outcome ends a turn. Its History and Pause are a snapshot as of Through, and later input applies on top.
type Outcome struct {
	ID        string          `json:"id"`
	ReplyID   string          `json:"reply_id,omitempty"` // if it is not ID
	Result    Result          `json:"result"`
	At        time.Time       `json:"at"`
	Asked     time.Time       `json:"asked,omitzero"`     // when the last message that it replies to was stored
	Previous  uint64          `json:"previous,omitempty"` // the outcome before this one
	Through   uint64          `json:"through"`            // all input up to here is dealt with, except for the says from Unsaid on
	Unsaid    uint64          `json:"unsaid,omitempty"`   // the first say up to Through that is still to be sent
	Covers    []uint64        `json:"covers"`
	Answers   []string        `json:"answers"` // the ids of the messages in Covers
	Text      string          `json:"text,omitempty"`
	Overtaken bool            `json:"overtaken,omitempty"`
	Truncated bool            `json:"truncated,omitempty"` // a limit on its length cut Text off
	Error     string          `json:"error,omitempty"`
	Cause     Cause           `json:"cause,omitempty"` // of Error, if it has one
	Notice    *Notice         `json:"notice,omitempty"`
	Drafts    []Draft         `json:"drafts,omitempty"`   // the latest discarded ones, then the committed one
	Discards  int             `json:"discards,omitempty"` // all of them, described or not
	Usage     *chat.Usage     `json:"usage,omitempty"`    // of all drafts; nil if no call cost anything
	Wasted    *chat.Usage     `json:"wasted,omitempty"`   // the part of Usage spent on discarded drafts
	History   []Line          `json:"history,omitempty"`  // up to, and without, this turn's reply
	Growth    *Growth         `json:"growth,omitempty"`   // stands in for History
	Trail     Trail           `json:"trail,omitzero"`
	Pause     *Pause          `json:"pause,omitempty"`
	Fit       Fit             `json:"fit,omitzero"`
	Recap     *Recap          `json:"recap,omitempty"`   // beside a reply, it applies only if delivery fails
	Deleted   []uint64        `json:"deleted,omitempty"` // messages withdrawn while others stayed pending
	Metadata  json.RawMessage `json:"metadata,omitempty"`
	Claimed   bool            `json:"claimed,omitempty"`
	Resends   uint64          `json:"resends,omitempty"` // the outcome whose reply this one sends again
	Sent      []Part          `json:"sent,omitempty"`    // the parts of that reply that arrived
	Bounced   []string        `json:"bounced,omitempty"` // the ids under which its parts have bounced so far

	chat.Extras
	Dropped []string `json:"dropped,omitempty"` // only in format 2: what was wrong with extras that were left out
	// Speaker is the role of a [Say] that it sends, and Author who said that. A turn's reply has neither.
	Speaker chat.Role `json:"speaker,omitempty"`
	Author  string    `json:"author,omitempty"`
	// Memory goes with the line of its reply, or of its silence.
	Memory MemoryRef `json:"memory,omitzero"`
	// State and Wake belong to the snapshot.
	State   json.RawMessage `json:"state,omitempty"`
	Wake    *Wake           `json:"wake,omitempty"`
	Effects Applied         `json:"effects,omitzero"`
	// Handover says that its delivery ends by giving the conversation to the staff of its chat service.
	Handover bool `json:"handover,omitempty"`
	// Wait belongs to the snapshot. Once the reply has arrived, it has answered the asks up to the sequence Relieves.
	Wait     Wait   `json:"wait,omitempty"`
	Relieves uint64 `json:"relieves,omitempty"`
	// Completion is what a chat model returned for a [Request], in OpenAI's form. It is no part of the reply.
	Completion json.RawMessage `json:"completion,omitempty"`
	// Joined says that a later turn has a message that takes the request back. Abandoned says that the caller had left.
	Joined    bool `json:"joined,omitempty"`
	Abandoned bool `json:"abandoned,omitempty"`
	// Called is when the model was last called, if that was lately and not by one of Drafts.
	Called time.Time `json:"called,omitzero"`
	// Recalled is the [FileID] of the oldest image of the history that the last prompt showed.
	Recalled string `json:"recalled,omitempty"`
	// Writers belongs to the snapshot.
	Writers Writers `json:"writers,omitempty"`
	// Habit is what the learned window knows of the conversation.
	Habit window.Habit `json:"habit,omitzero"`
	// Trace is that of the newest message that has one. Whichever worker delivers the reply continues it.
	Trace tracing.Context `json:"trace,omitzero"`
}

// LastCall returns when the model was last called. It may return zero if that was long ago.
func (o *Outcome) LastCall() time.Time {
	for _, draft := range slices.Backward(o.Drafts) {
		if len(draft.Calls) > 0 {
			return draft.Calls[len(draft.Calls)-1].Started
		}
	}
	return o.Called
}

// Settled is the last entry up to which no input needs anything more, once the outcome is delivered.
func (o *Outcome) Settled() uint64 {
	if o.Unsaid > 0 {
		return o.Unsaid - 1
	}
	return o.Through
}

// Settles reports whether the outcome has dealt with an entry.
func (o *Outcome) Settles(entry Entry) bool {
	if _, isSay := entry.Body.(Say); isSay {
		return entry.Seq <= o.Settled()
	}
	return entry.Seq <= o.Through
}

// Reply returns the reply of the outcome at seq, or the notice of its failure.
func (o *Outcome) Reply(key names.Key, seq uint64) chat.Reply {
	reply := chat.Reply{
		ID: cmp.Or(o.ReplyID, o.ID), Turn: o.ID, Conversation: key.Conversation(), Seq: seq, Text: o.Text,
		Answers: append([]string{}, o.Answers...), Overtaken: o.Overtaken, Truncated: o.Truncated, Metadata: o.Metadata,
		Role: o.Speaker, Author: o.Author, Extras: o.Extras,
	}
	if o.Notice != nil {
		reply.Text = o.Notice.Text
		reply.Failed = true
	}
	return reply
}

// HasReply reports whether the outcome has something to say: a reply, or the notice of a failure.
func (o *Outcome) HasReply() bool { return o.Result == Replied || o.Notice != nil }

// HasDelivery reports whether it has that or a handover, and so needs a receipt.
func (o *Outcome) HasDelivery() bool { return o.HasReply() || o.Handover }

// IsOnlyHandover reports whether it has a handover, and neither a reply nor a failed turn.
func (o *Outcome) IsOnlyHandover() bool {
	return o.Handover && o.Result != Replied && o.Result != Failed
}

// IsChatOnly reports whether it has nothing for any receiver but the conversation's chat service.
func (o *Outcome) IsChatOnly() bool { return !o.HasReply() || o.Notice != nil && o.Notice.ChatOnly }

// Broadcast is [Outcome.Reply] if that goes to every receiver, and otherwise nil.
func (o *Outcome) Broadcast(key names.Key, seq uint64) *chat.Reply {
	if o.IsChatOnly() {
		return nil
	}
	return new(o.Reply(key, seq))
}

// Answered returns the ids of the messages that the outcome answers. The outcome of a say answers none, although a message may have the say's id.
func (o *Outcome) Answered() []string {
	if o.Speaker != "" {
		return nil
	}
	return o.Answers
}

// Growth is a history told as a change of the previous outcome's, so that a turn stores only what it adds.
type Growth struct {
	// Base is the last outcome that has its whole history. This one rests on it, and on all between them.
	Base uint64 `json:"base"`
	// Kept is how many of the previous history's newest lines stay. That history ends with its reply, if it has one.
	Kept int `json:"kept"`
	// Delivery is what became of that reply.
	Delivery Delivery `json:"delivery,omitempty"`
	Added    []Line   `json:"added,omitempty"`
	// SameState stands in for the previous outcome's State.
	SameState bool `json:"same_state,omitempty"`
	// Bytes is about the size of the outcomes since Base, this one included.
	Bytes int `json:"bytes"`
}

// Notice tells a person that their turn has failed. It is delivered like a reply.
type Notice struct {
	Text string `json:"text"`
	// ChatOnly sends it only to the conversation's chat service.
	ChatOnly bool `json:"chat_only,omitempty"`
}

// Fit is the prompt size that the model accepted after refusing a larger one. Zero is no limit.
type Fit struct {
	// Bytes bounds the history and the pending messages together, unless it is 0.
	Bytes int `json:"bytes,omitempty"`
	// Ceiling is the size that a prompt may grow to, beyond Bytes, while it keeps its first line. From is the id of that line.
	Ceiling int    `json:"ceiling,omitempty"`
	From    string `json:"from,omitempty"`
	// After is the id of the newest line that is left out whatever its size.
	After string `json:"after,omitempty"`
	// Until is when the whole history is tried again, since the model may have been replaced.
	Until time.Time `json:"until"`
}

// Recap tells the next turn about one that ended without a reply, so that an agent does not repeat its side effects.
type Recap struct {
	Result   Result    `json:"result"`
	Claimed  bool      `json:"claimed,omitempty"`
	Notes    []string  `json:"notes,omitempty"`
	Messages []Line    `json:"messages,omitempty"`
	Refusal  []Refusal `json:"refusal,omitempty"` // of its last commit
}

// Pause is a person's hold on a conversation.
type Pause struct {
	Until time.Time `json:"until,omitzero"` // zero: until it is resumed
	Why   string    `json:"why,omitempty"`
	// After is the last entry before an agent's handover, if its outcome left some of those open. A resume among them does not end it.
	After uint64 `json:"after,omitempty"`
	// WithStaff says that the conversation's chat service has it as the staff's. Closed says that they have closed it there, so that nobody waits in it.
	WithStaff bool `json:"with_staff,omitempty"`
	Closed    bool `json:"closed,omitempty"`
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
	Number  int       `json:"number,omitempty"` // among the claims of that call, from 1
	Note    string    `json:"note,omitempty"`   // what the agent is about to do
}

// CheckNote reports a note that is too long for a claim.
func CheckNote(note string) error {
	if len(note) > limits.ClaimNote {
		return fmt.Errorf("the note has %d bytes, so nothing is claimed; shorten it to %d", len(note), limits.ClaimNote)
	}
	return nil
}

// Transcript is what was said in the audio of a message. With an Error, Text has only what could be heard.
type Transcript struct {
	Message uint64 `json:"message"`
	Text    string `json:"text"`
	Error   string `json:"error,omitempty"`
}

// Resend is an operator's request to repeat a failed delivery.
type Resend struct {
	Reply   uint64  `json:"reply"`
	Outcome Outcome `json:"outcome"` // only what a delivery needs
}

// Line is one message or reply of a conversation's history.
type Line struct {
	Role        chat.Role         `json:"role"`
	ID          string            `json:"id"`
	Seq         uint64            `json:"seq,omitempty"` // of a message
	Text        string            `json:"text"`
	Delivery    Delivery          `json:"delivery,omitempty"` // of a reply
	Author      string            `json:"author,omitempty"`
	Attachments []chat.Attachment `json:"attachments,omitempty"` // their names and types only
	Written     time.Time         `json:"written,omitzero"`
	Transcribed bool              `json:"transcribed,omitempty"` // Text has the [Transcript] of its audio
	Sent        bool              `json:"sent,omitempty"`        // it went out unasked, as a say or a wake-up's reply
	Memory      MemoryRef         `json:"memory,omitzero"`
}

// IsReply reports whether the line is turngate's own: one that it has sent or tried to send, or a silence.
func (l Line) IsReply() bool { return l.Role == chat.Assistant || l.Sent }

// IsSilence reports whether the line stands for an answer that sent nothing. It is there for its memory.
func (l Line) IsSilence() bool { return l.IsReply() && l.Text == "" && len(l.Attachments) == 0 }

func (Claim) isRecord()      {}
func (Resend) isRecord()     {}
func (Outcome) isRecord()    {}
func (Discard) isRecord()    {}
func (Attempt) isRecord()    {}
func (Receipt) isRecord()    {}
func (Transcript) isRecord() {}
func (Bounce) isRecord()     {}
func (Prepare) isRecord()    {}
func (Wake) isRecord()       {}
func (Memory) isRecord()     {}
func (Say) isRecord()        {}

func (Message) kind() string    { return "message" }
func (Junk) kind() string       { return "junk" }
func (c Control) kind() string  { return string(c.Kind) }
func (Outcome) kind() string    { return "outcome" }
func (Discard) kind() string    { return "discard" }
func (Attempt) kind() string    { return "attempt" }
func (Receipt) kind() string    { return "receipt" }
func (Claim) kind() string      { return "claim" }
func (Resend) kind() string     { return "resend" }
func (Transcript) kind() string { return "transcript" }
func (Bounce) kind() string     { return "bounce" }
func (Prepare) kind() string    { return "prepare" }
func (Wake) kind() string       { return "wake" }
func (Memory) kind() string     { return "memory" }

// KindOf names a body as its header does.
func KindOf(body Body) string { return body.kind() }

// IsInput reports whether a body needs an outcome before it is acknowledged.
func IsInput(body Body) bool {
	switch body := body.(type) {
	case Message, Resend, Bounce, Wake, Say:
		return true
	case Control:
		return body.Kind != Typing
	default:
		return false
	}
}
