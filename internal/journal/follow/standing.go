package follow

import (
	"slices"

	"github.com/turngate/turngate/internal/journal"
)

// Standing works out from a conversation's entries where the turn of the message with an ID stands, after any retries.
type Standing struct {
	ID string

	// Known says that the log has the message, or an outcome that tells of it.
	Known bool
	// Seq is the message that gets the turn's result. It is 0 if retention has removed the one with the ID.
	Seq uint64
	// Newest is that message's id, for as long as its turn is open.
	Newest string

	ended   bool
	failed  uint64          // the outcome, if the turn's latest run has failed
	ids     []string        // of the turn's messages, but for those that have been deleted since
	sizes   map[string]int  // by id
	claimed map[string]bool // by id
}

// Apply takes the conversation's next entry.
func (s *Standing) Apply(entry journal.Entry) {
	if s.sizes == nil {
		s.sizes, s.claimed = map[string]int{}, map[string]bool{}
	}
	switch body := entry.Body.(type) {
	case journal.Message:
		s.applyMessage(entry.Seq, body)
	case journal.Outcome:
		s.applyOutcome(entry.Seq, body)
	case journal.Control:
		if body.Kind == journal.Delete {
			s.ids = slices.DeleteFunc(s.ids, func(id string) bool { return id == body.ID })
		}
	}
}

func (s *Standing) applyMessage(seq uint64, m journal.Message) {
	s.sizes[m.ID] = m.Size()
	isRetry := m.Retry.Seq > 0 && len(s.ids) > 0 && m.ID == s.ids[len(s.ids)-1]
	if m.NeedsAnswer() && (m.ID == s.ID || isRetry) {
		s.Known, s.Newest, s.Seq = true, m.ID, seq
		s.ended, s.failed = false, 0
	}
}

func (s *Standing) applyOutcome(seq uint64, o journal.Outcome) {
	if o.Speaker != "" { // A say's id may be a message's too.
		return
	}
	for _, id := range o.Answers {
		s.Known = s.Known || id == s.ID
		s.claimed[id] = s.claimed[id] || o.Claimed
	}
	if s.ended || !slices.Contains(o.Covers, s.Seq) {
		return
	}
	s.ended, s.ids = true, slices.Clone(o.Answers)
	s.Seq = slices.Max(o.Covers)
	if o.Result == journal.Failed {
		s.failed = seq
	}
}

// Failure returns the sequence of the turn's outcome, if the turn has failed and has messages left to retry. Otherwise it returns 0.
func (s *Standing) Failure() uint64 {
	if len(s.ids) == 0 {
		return 0
	}
	return s.failed
}

// Claimed reports whether any run on one of the turn's messages may have had side effects.
func (s *Standing) Claimed() bool {
	return slices.ContainsFunc(s.ids, func(id string) bool { return s.claimed[id] })
}

// Size is how many bytes a retry would store.
func (s *Standing) Size() (bytes int) {
	for _, id := range s.ids {
		bytes += s.sizes[id]
	}
	return bytes
}
