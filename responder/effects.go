package responder

import (
	"encoding/json"
	"time"

	"github.com/turngate/turngate/gate"
)

// Effects is what a turn does beside replying. It commits with the reply or not at all, so a draft that is discarded leaves none.
type Effects struct {
	// State replaces the conversation's own JSON, which every later [Turn] has. Empty keeps it, and null removes it.
	State json.RawMessage
	// Pause keeps the bot quiet once this reply has gone out.
	Pause *Pause
	// Wake asks for a later turn that no message starts.
	Wake *Wake
	// Commit writes documents, and may also only depend on some. If it is refused, nothing
	// is sent, and the model is asked again with [Turn.Refusal]. It needs no idempotency key.
	Commit *gate.Commit
}

// Pause hands a conversation over, For so long or else until it is resumed.
type Pause struct{ For time.Duration }

// Wake is a turn that starts by itself After a time. A message from the person, a stop, a pause or an erase calls it off.
type Wake struct {
	After time.Duration
	// Note comes back in [Turn.Wake].
	Note string
}
