package follow

import (
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
)

// Joined is the result of a message whose turn has a newer one.
const Joined journal.Result = "joined"

// Verdict is what became of a message. It depends only on the log, so every worker gives the same one.
type Verdict struct {
	Result journal.Result
	// Outcome and its Seq are set only for the newest message of a turn.
	Outcome journal.Outcome
	Seq     uint64
}

// judge finds the verdict on one message.
type judge struct {
	message uint64
	// retried is the later messages that a retry has stored again. Their first requests have had their
	// results, so they do not take the turn's reply from one that is waiting.
	retried []uint64
}

// apply reports whether an entry decides the message, and how. Give it the entries after that message in order.
func (j *judge) apply(entry journal.Entry) (Verdict, bool) {
	if m, isMessage := entry.Body.(journal.Message); isMessage && m.Retry.Seq > 0 {
		j.retried = append(j.retried, entry.Seq)
	}
	o, isOutcome := entry.Body.(journal.Outcome)
	covered := slices.Contains(o.Covers, j.message)
	switch {
	case !isOutcome || !covered && o.Through < j.message:
		return Verdict{}, false
	case covered && slices.ContainsFunc(o.Covers, j.isNewer):
		return Verdict{Result: Joined}, true
	case covered:
		return Verdict{Result: o.Result, Outcome: o, Seq: entry.Seq}, true
	case slices.Contains(o.Deleted, j.message):
		return Verdict{Result: journal.Withdrawn}, true
	default:
		return Verdict{Result: journal.Noted}, true
	}
}

func (j *judge) isNewer(seq uint64) bool { return seq > j.message && !slices.Contains(j.retried, seq) }

// Reply returns what the turn sends to every receiver, or nil.
func (v Verdict) Reply(conversation string) *chat.Reply {
	if _, sent := v.Outcome.Sends(); !sent {
		return nil
	}
	key, _ := names.KeyOf(conversation) // It has been followed, so it is valid.
	return new(v.Outcome.Reply(key, v.Seq))
}
