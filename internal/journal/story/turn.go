package story

import (
	"slices"

	"github.com/turngate/turngate/internal/journal"
)

// Turn is an outcome with the input that it has ended, the drafts on the way to it, and its reply's delivery.
// Input that came too late for an outcome is the next turn's. What no outcome has ended yet is an open turn.
type Turn struct {
	// Seq is the place of the Outcome. Both are zero while the turn is open.
	Seq     uint64
	Outcome journal.Outcome
	// Entries is all that belongs to it, in the log's order.
	Entries  []journal.Entry
	Messages []*Message
	// Attempts is how many sends of its reply have been announced. The commit announces the first.
	Attempts int
	// Receipts is the entries that say how those ended.
	Receipts []journal.Entry
	// Bounces is receivers' later reports that the reply did not arrive. As input, each is among the Entries of a later turn.
	Bounces []journal.Entry
	// Resent says that an operator has asked to send its reply again.
	Resent bool
	// Dismissed says that an operator has settled its failure without a retry.
	Dismissed bool
}

// end closes the turn with an outcome, and returns the next one, which takes over the input that is left.
func (t *Turn) end(entry journal.Entry, o journal.Outcome) (next *Turn) {
	next = &Turn{}
	var ended []journal.Entry
	for _, earlier := range t.Entries {
		if isDrafting(earlier.Body) || o.Settles(earlier) {
			ended = append(ended, earlier)
		} else {
			next.Entries = append(next.Entries, earlier)
		}
	}
	left, _ := slices.BinarySearchFunc(t.Messages, o.Through+1, messageAt)
	next.Messages = slices.Clone(t.Messages[left:])
	*t = Turn{Seq: entry.Seq, Outcome: o, Entries: append(ended, entry), Messages: t.Messages[:left]}
	if o.HasDelivery() {
		t.Attempts = 1
	}
	return next
}

func (t *Turn) addAttempt(entry journal.Entry) {
	t.Entries = append(t.Entries, entry)
	_, number := journal.AttemptOf(entry.Body)
	t.Attempts = max(t.Attempts, number)
	if _, isReceipt := entry.Body.(journal.Receipt); isReceipt {
		t.Receipts = append(t.Receipts, entry)
	}
}

func isDrafting(body journal.Body) bool {
	switch body.(type) {
	case journal.Discard, journal.Claim, journal.Memory, journal.Prepare:
		return true
	}
	return false
}

// replyOf returns the outcome whose delivery an attempt, a receipt or a bounce tells of, and 0 for any other body.
func replyOf(body journal.Body) uint64 {
	if bounce, isBounce := body.(journal.Bounce); isBounce {
		return bounce.Reply
	}
	reply, _ := journal.AttemptOf(body)
	return reply
}

// Ended reports whether the turn has its outcome.
func (t *Turn) Ended() bool { return t.Seq > 0 }

// Covers reports whether a message is among those that the outcome is the result of. One that was deleted or is context is not.
func (t *Turn) Covers(m *Message) bool { return slices.Contains(t.Outcome.Covers, m.Seq) }

// Drafts returns the discarded drafts, and then the one that was committed.
func (t *Turn) Drafts() (drafts []journal.Draft) {
	for _, entry := range t.Entries {
		if discard, isDiscard := entry.Body.(journal.Discard); isDiscard {
			drafts = append(drafts, discard.Draft)
		}
	}
	for _, draft := range t.Outcome.Drafts { // It repeats only the latest discarded ones.
		if !slices.ContainsFunc(drafts, draft.Is) {
			drafts = append(drafts, draft)
		}
	}
	return drafts
}

// Receipt returns the latest receipt of its reply, or the zero one.
func (t *Turn) Receipt() (receipt journal.Receipt) {
	if len(t.Receipts) > 0 {
		receipt, _ = t.Receipts[len(t.Receipts)-1].Body.(journal.Receipt)
	}
	return receipt
}

// Parts returns what each of its receipts says of the reply's parts, oldest first.
func (t *Turn) Parts() (parts []journal.Part) {
	for _, entry := range t.Receipts {
		receipt, _ := entry.Body.(journal.Receipt)
		parts = append(parts, receipt.Parts...)
	}
	return parts
}

// BounceOf returns the entry which says that the part with that id did not arrive, or 0.
func (t *Turn) BounceOf(id string) uint64 {
	for _, entry := range t.Bounces {
		if bounce, _ := entry.Body.(journal.Bounce); bounce.Message == id {
			return entry.Seq
		}
	}
	return 0
}

// Sending reports whether the last send that was announced has no receipt.
func (t *Turn) Sending() bool { return t.Receipt().Attempt < t.Attempts }

// Failed reports whether the turn has failed, or the delivery of its reply has for good.
func (t *Turn) Failed() bool {
	receipt := t.Receipt()
	lost := receipt.Result == journal.Undelivered || receipt.Result == journal.Unknown
	return t.Outcome.Result == journal.Failed || lost && receipt.Final()
}

// Retried reports whether an operator has run the turn again, or sent its reply again.
func (t *Turn) Retried() bool {
	return t.Resent || slices.ContainsFunc(t.Messages, func(m *Message) bool { return m.Retried })
}
