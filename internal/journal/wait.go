package journal

import (
	"slices"
	"time"
)

// Wait is what a person is owed a human's answer to, the oldest first. It is part of an outcome's
// snapshot, and has no text, so edits and deletes need not reach it. Package ledger has its rules.
type Wait []Ask

// Ask is one cause of a [Wait]: a message that a pause has kept from the bot, or the last one before a handover.
type Ask struct {
	Seq uint64    `json:"seq"`
	At  time.Time `json:"at"`
	// ID is that of the message. It is empty for a wake-up, and for an ask that stands for many old ones.
	ID string `json:"id,omitempty"`
	// Handover says that the agent has handed over in the message's turn.
	Handover bool `json:"handover,omitempty"`
	// Left says that the bot has not been given the message, and still can be.
	Left bool `json:"left,omitempty"`
	// AnsweredBy is the turn whose reply has answered it. The ask is kept for a while, since that reply may yet bounce.
	AnsweredBy string `json:"answered_by,omitempty"`
}

// IsAnswered reports whether a reply to the ask has arrived.
func (a Ask) IsAnswered() bool { return a.AnsweredBy != "" }

// Open returns the asks that have no answer.
func (w Wait) Open() Wait { return slices.DeleteFunc(slices.Clone(w), Ask.IsAnswered) }

// IsOpen reports whether the person is waiting.
func (w Wait) IsOpen() bool {
	return slices.ContainsFunc(w, func(a Ask) bool { return !a.IsAnswered() })
}
