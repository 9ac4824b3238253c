package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/tracing"
)

// Effects is what an answer asks for beside its reply.
type Effects struct {
	State  json.RawMessage `json:"state,omitempty"` // null removes it
	Pause  *time.Duration  `json:"pause,omitempty"` // 0 is until a resume
	Wake   *WakeRequest    `json:"wake,omitempty"`
	Commit *Outline        `json:"commit,omitempty"`
}

// Outline names the first documents of a turn's commit. The log holds none of their content, since a purge could not reach it there.
type Outline struct {
	Writes, DependsOn []Document `json:",omitempty"`
}

// Document is one that a commit writes or depends on.
type Document struct {
	Operation string `json:",omitempty"`
	Path      string
}

// Refusal is the gate's refusal without its cause and its diff, which may quote the document.
type Refusal struct {
	Path      string    `json:"path"`
	Reason    string    `json:"reason"`
	Next      string    `json:"next"`
	Version   uint64    `json:"version,omitempty"`
	ChangedBy []string  `json:"changed_by,omitempty"`
	Holder    string    `json:"holder,omitempty"`
	Until     time.Time `json:"until,omitzero"`
}

// WakeRequest asks for a [Wake].
type WakeRequest struct {
	After time.Duration `json:"after"`
	Note  string        `json:"note,omitempty"`
}

// Applied is which effects an outcome has had. The state, the pause and the wake-up themselves are in its snapshot.
type Applied struct {
	State bool `json:"state,omitempty"`
	Pause bool `json:"pause,omitempty"`
	Wake  bool `json:"wake,omitempty"`
	// Commit is the id of its [Prepare], which the new versions of documents have too.
	Commit string `json:"commit,omitempty"`
}

// Wake is a turn that is to start by itself. In an outcome it is waiting. As an entry it has come, and is input.
type Wake struct {
	At   time.Time `json:"at"`
	Note string    `json:"note,omitempty"`
	// Metadata is that of the turn that asked for it, so that its reply finds the same way.
	Metadata json.RawMessage `json:"metadata,omitempty"`
}

// Prepare is a fresh answer whose documents are still to be written. It is decided once, on the document
// stream. It then ends in an outcome, or in a discard that names it. Only its worker has the content, so any other calls it off.
type Prepare struct {
	ID string `json:"id"`
	// Decided is the sequence of the conversation's last decision. This one is conditional on that.
	Decided uint64 `json:"decided"`
	// Covers and Through are as in the outcome.
	Covers  []uint64 `json:"covers"`
	Through uint64   `json:"through"`
	Draft   Draft    `json:"draft"`
	Answer
}

// Answer is what a model has made of a turn.
type Answer struct {
	Text      string `json:"text,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
	chat.Extras
	Effects Effects   `json:"effects,omitzero"`
	Memory  MemoryRef `json:"memory,omitzero"`
}

// Say is a say as the log has it.
type Say struct {
	chat.Say
	// Handover makes it a say without words, whose delivery gives a paused conversation to the staff of its chat service. It is kept as the entry's kind.
	Handover bool `json:"-"`
	// Trace is kept in headers, as a message's is.
	Trace tracing.Context `json:"-"`
	// Shelved is set only in memory.
	Shelved Shelved `json:"-"`
}

const handoverKind = "handover"

func (s Say) kind() string {
	if s.Handover {
		return handoverKind
	}
	return "say"
}

// Validate checks all of it, sizes too.
func (s Say) Validate() error {
	m := Message{Message: chat.Message{ID: s.ID, Text: s.Text, Author: s.Author, Metadata: s.Metadata}}
	if s.NeedsNoText() {
		m.Attachments = []chat.Attachment{{Type: "text/plain"}} // This stand-in lets the message pass without a text too.
	}
	if s.Role != chat.Staff && s.Role != chat.Assistant {
		return fmt.Errorf(`its "role" is %.40q; use staff or assistant`, s.Role)
	}
	return cmp.Or(CheckExtras(s.Extras, s.Text), m.Validate(), m.CheckSize())
}
