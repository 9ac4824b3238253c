package story

import (
	"cmp"
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
)

// Standing is where the turn of a message stands, after any retries.
type Standing struct {
	// Known says that the log has the message, or an outcome that tells of it.
	Known bool
	// Seq is the message that gets the turn's result. It is 0 if retention has removed the one that was asked about.
	Seq uint64
	// Newest is that message's id, for as long as its turn is open.
	Newest string
	// Failure is the turn's outcome, if its latest run has failed and has messages left to retry. Otherwise it is 0.
	Failure uint64
	// Messages is those of the latest run that has ended, but for any that have been deleted since.
	Messages []*Message
	// Claimed says that a run on one of those may have had side effects.
	Claimed bool
	// First is where the oldest of them, or the message itself, was first stored. A story that begins later lacks some runs.
	First uint64
}

// Standing returns where the turn of the message with an id stands.
func (s Story) Standing(id string) Standing {
	var st Standing
	claimed := map[string]bool{}
	for _, turn := range s.Turns {
		st.follow(id, turn)
		for _, answered := range turn.Outcome.Answered() {
			st.Known = st.Known || answered == id
			claimed[answered] = claimed[answered] || turn.Outcome.Claimed
		}
	}
	for _, m := range st.Messages {
		st.Claimed = st.Claimed || claimed[m.ID]
		st.First = min(st.First, m.firstSeq())
	}
	return st
}

// follow moves on to a turn if that has the message, or the retry of the last message of its run.
func (st *Standing) follow(id string, turn *Turn) {
	var found *Message
	for _, m := range turn.Messages {
		isRetry := m.Retry.Seq > 0 && len(st.Messages) > 0 && m.ID == st.Messages[len(st.Messages)-1].ID
		if m.NeedsAnswer() && (m.ID == id || isRetry) {
			found = m
		}
	}
	if found == nil {
		return
	}
	st.Known, st.Failure = true, 0
	st.Seq, st.Newest = found.Seq, found.ID
	st.First = cmp.Or(st.First, found.firstSeq())
	if !turn.Covers(found) {
		return
	}
	st.Seq = slices.Max(turn.Outcome.Covers)
	st.Messages = slices.DeleteFunc(slices.Clone(turn.Messages), func(m *Message) bool { return m.Deleted || !turn.Covers(m) })
	if turn.Outcome.Result == journal.Failed && len(st.Messages) > 0 && !turn.Dismissed {
		st.Failure = turn.Seq
	}
}

func (m *Message) firstSeq() uint64 { return cmp.Or(m.Retry.Seq, m.Seq) }

// Mentions reports whether an entry is a message with an id, or an outcome that tells of one. Retention may have left a message only there.
func Mentions(entry journal.Entry, id string) bool {
	switch body := entry.Body.(type) {
	case journal.Message:
		return body.ID == id
	case journal.Outcome:
		return slices.Contains(body.Answers, id) || ledger.Has(body.History, id) ||
			body.Growth != nil && ledger.Has(body.Growth.Added, id) || body.Recap != nil && ledger.Has(body.Recap.Messages, id)
	}
	return false
}
