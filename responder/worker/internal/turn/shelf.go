package turn

import (
	"encoding/base64"
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/limits"
)

// Fetch asks for an entry again, of which only a stub was kept while it waited. Report with [Decider.Fetched].
type Fetch struct{ Seq uint64 }

func (Fetch) isStep() {}

// Fetched takes the result of a [Fetch]. An entry with no body says that the log no longer has it.
func (t *Decider) Fetched(entry journal.Entry) {
	if !t.log.Restore(entry) {
		t.erased = true
	}
}

// nextStub returns the sequence of a stub that the next prompt or outcome needs whole, or 0.
func (t *Decider) nextStub() uint64 {
	switch log := t.log; {
	case log.Prepare != nil:
		return firstStub(log.Unsettled(log.Prepare.Covers))
	case t.claimHasFailed():
		return firstStub(log.Unsettled(log.Claim.Covers))
	case t.isTimeToSay():
		if say := log.Says[0]; say.Shelved.Stub {
			return say.Seq
		}
		return 0
	case log.EarlyEnd != nil:
		return firstStub(log.EarlyEnd.Inputs[:min(len(log.EarlyEnd.Inputs), limits.PromptMessages)])
	case firstStub(log.Pending) > 0: // Most turns have none, and are spared a second batch.
		return firstStub(t.policy.batch(log.Pending))
	}
	return 0
}

func firstStub(inputs []ledger.Input) uint64 {
	if i := slices.IndexFunc(inputs, func(in ledger.Input) bool { return in.Shelved.Stub }); i >= 0 {
		return inputs[i].Seq
	}
	return 0
}

// shelvedJSON is how many bytes the files that were left in the log add to a message's JSON.
func shelvedJSON(s journal.Shelved) (bytes int) {
	for _, size := range s.Files {
		bytes += len(`,"data":""`) + base64.StdEncoding.EncodedLen(size)
	}
	return bytes
}
