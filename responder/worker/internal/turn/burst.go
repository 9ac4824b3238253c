package turn

import (
	"slices"

	"github.com/turngate/turngate/internal/journal/ledger"
)

// isRequest reports whether a turn's messages stand for the requests of an OpenAI client.
func isRequest(inputs []ledger.Input) bool { return inputs[0].Request.Burst != "" }

// oldestBurst is the pending messages up to the first that cannot share a prompt with them.
// Requests can share one only within their burst, and all other messages can with each other.
func oldestBurst(pending []ledger.Input) []ledger.Input {
	other := slices.IndexFunc(pending, func(in ledger.Input) bool { return in.Request.Burst != pending[0].Request.Burst })
	if other < 0 {
		return pending
	}
	return pending[:other]
}

// isFollowed reports whether a later pending message may take back what the oldest ones ask for.
// A request of another burst takes back no request, since it is an errand, or another chat of the same user.
func (t *Decider) isFollowed(inputs []ledger.Input) bool {
	later := t.log.Pending[min(len(inputs), len(t.log.Pending)):]
	if !isRequest(inputs) {
		return len(later) > 0
	}
	return slices.ContainsFunc(later, func(in ledger.Input) bool {
		byAnotherRoute := in.Request.Burst == "" && in.Wake == nil
		return byAnotherRoute || in.Request.Burst == inputs[0].Request.Burst
	})
}
