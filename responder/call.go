package responder

import (
	"context"
	"errors"

	"github.com/turngate/turngate/internal/journal"
)

// Call is the worker's side of a model call that is running. The methods of [Turn] describe it.
type Call interface {
	Claim(ctx context.Context, note string) error
	Preview(words string)
	Retract()
}

// ErrStale means that what a draft was computed from has changed. Its agent must cause no side effect.
var ErrStale = errors.New("the draft is stale, or its turn is over; cause no side effect")

// Claim asks whether the turn is still fresh, before a side effect. If it
// returns nil, no new message discards the draft and the turn never runs again
// by itself. After [ErrStale], or any other error, do not cause the side effect.
// A turn that has had a yes may get a no later, and may then still answer.
//
// A turn that was built by hand, in a test, is always fresh.
func (t Turn) Claim(ctx context.Context) error { return t.ClaimWithNote(ctx, "") }

// ClaimWithNote is [Turn.Claim] with a note of what is about to be done. If the turn
// then ends without a reply, the next one has the note in [Turn.Previous].
func (t Turn) ClaimWithNote(ctx context.Context, note string) error {
	if err := journal.CheckNote(note); err != nil || t.Call == nil {
		return err
	}
	return t.Call.Claim(ctx, note)
}

// Preview shows the next words of the answer to whoever watches the conversation. They are not stored, and
// are taken back if the draft is discarded or fails. The reply is still the Text of the [Answer], so return the whole.
func (t Turn) Preview(words string) {
	if t.Call != nil {
		t.Call.Preview(words)
	}
}

// Retract takes back what [Turn.Preview] has shown, and ends the previews of this call.
func (t Turn) Retract() {
	if t.Call != nil {
		t.Call.Retract()
	}
}

// Watched reports whether anybody may be watching the preview. It turns false soon after words have reached nobody.
// Preview them all the same, because whoever comes later gets all the words so far.
func (t Turn) Watched() bool {
	call, tells := t.Call.(interface{ Watched() bool })
	return !tells || call.Watched()
}
