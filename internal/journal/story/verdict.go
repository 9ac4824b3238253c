package story

import (
	"encoding/json"
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
)

// Joined is the result of a message whose turn has a newer one.
const Joined journal.Result = "joined"

// Verdict is what became of a message. It depends only on the log, so every worker gives the same one.
// Only the newest message of a turn gets more than the Result.
type Verdict struct {
	Result journal.Result
	// Reply is what the turn sends to every receiver, or nil.
	Reply *chat.Reply
	Error string
	Usage *chat.Usage
	// Completion and Abandoned are the outcome's.
	Completion json.RawMessage
	Abandoned  bool
}

// Judge finds the verdict on one Message of a conversation. It keeps no entries, since many requests may wait on one burst.
type Judge struct {
	Key     names.Key
	Message uint64
	// retried is the later messages that a retry has stored again. Their first requests have had their
	// results, so they do not take the turn's reply from one that is waiting.
	retried []uint64
}

// Apply reports whether an entry decides the message, and how. Give it the entries after that message in order.
func (j *Judge) Apply(entry journal.Entry) (Verdict, bool) {
	if m, isMessage := entry.Body.(journal.Message); isMessage && m.Retry.Seq > 0 {
		j.retried = append(j.retried, entry.Seq)
	}
	o, _ := entry.Body.(journal.Outcome)
	covered := slices.Contains(o.Covers, j.Message)
	switch {
	case !o.Settles(journal.Entry{Seq: j.Message}):
		return Verdict{}, false
	case covered && (o.Joined || slices.ContainsFunc(o.Covers, j.isNewer)):
		return Verdict{Result: Joined}, true
	case covered:
		return Verdict{Result: o.Result, Reply: o.Broadcast(j.Key, entry.Seq), Error: o.Error, Usage: o.Usage, Completion: o.Completion, Abandoned: o.Abandoned}, true
	case slices.Contains(o.Deleted, j.Message):
		return Verdict{Result: journal.Withdrawn}, true
	default:
		return Verdict{Result: journal.Noted}, true
	}
}

func (j *Judge) isNewer(seq uint64) bool { return seq > j.Message && !slices.Contains(j.retried, seq) }
