package journal

import (
	"time"

	"github.com/turngate/turngate/chat"
)

// Draft is one try at answering: a window, then one or more model calls.
type Draft struct {
	Worker      string    `json:"worker"`
	Opened      time.Time `json:"opened"`
	Closed      time.Time `json:"closed"`
	Calls       []Call    `json:"calls"`                // the first, and the latest
	MoreCalls   int       `json:"more_calls,omitempty"` // how many came between them
	Discarded   Reason    `json:"discarded,omitempty"`
	Speculative bool      `json:"speculative,omitempty"` // it began before its window closed
	Why         string    `json:"why,omitempty"`         // its window was long or short, if that was learned
}

// Is reports whether d and other describe the same draft.
func (d Draft) Is(other Draft) bool {
	return d.Worker == other.Worker && len(d.Calls) > 0 && len(other.Calls) > 0 && d.Calls[0].Started.Equal(other.Calls[0].Started)
}

// Usage sums what the draft's calls cost.
func (d Draft) Usage() (sum *chat.Usage) {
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
	Edited      Reason = "edited"      // a message in its prompt was edited or deleted, or the conversation was reset
	Halted      Reason = "halted"      // the conversation was paused or stopped
	Interrupted Reason = "interrupted" // the worker stopped, or lost its lease
	Refused     Reason = "refused"     // the gate refused its commit
	Answered    Reason = "answered"    // another worker committed first
)

// Call is one request to the model.
type Call struct {
	Started time.Time   `json:"started"`
	Ended   time.Time   `json:"ended"`
	Usage   *chat.Usage `json:"usage,omitempty"`
	Error   string      `json:"error,omitempty"`
	Cause   Cause       `json:"cause,omitempty"`
	LeftOut LeftOut     `json:"left_out,omitzero"`
}

// LeftOut counts what was cut from a prompt, because the model refused it or it had too much memory.
type LeftOut struct {
	Lines    int `json:"lines,omitempty"`    // of the history
	Memories int `json:"memories,omitempty"` // of the lines that stayed
	Images   int `json:"images,omitempty"`
	Messages int `json:"messages,omitempty"` // which get the next turn
}

// Discard records a draft that was thrown away, and opens a new window.
type Discard struct {
	After uint64    `json:"after,omitempty"` // the last outcome when the draft began
	At    time.Time `json:"at"`
	Draft Draft     `json:"draft"`
	// Prepare is the id of the prepare that it ends, and Refusal why the gate refused that.
	Prepare string    `json:"prepare,omitempty"`
	Refusal []Refusal `json:"refusal,omitempty"`
}

// Cause classifies a model's error, and decides how the turn is retried. Some errors have none.
type Cause string

// The causes that a turn acts on.
const (
	// TooLong means that the prompt does not fit the model. The next call has less.
	TooLong Cause = "too_long"
	// Rejected means that the model will not take something in the prompt. The
	// next call has no images, or less history.
	Rejected Cause = "rejected"
	// Limited means that the endpoint wants fewer calls. The turn waits, and loses no attempt.
	Limited Cause = "limited"
	// Unusable means that the model answered with something that is no reply, such as a call of a tool. It costs an attempt.
	Unusable Cause = "unusable"
	// OverBudget means that the day's tokens are used up. No call is made, and the turn fails.
	OverBudget Cause = "over_budget"
)

// CallError is a model's error together with its cause.
type CallError struct {
	Cause Cause
	Err   error
	// MayPass says that the same prompt may work later, as when the cause is a guess from the wording of a server's own fault.
	MayPass bool
}

func (e *CallError) Error() string { return e.Err.Error() }
func (e *CallError) Unwrap() error { return e.Err }
