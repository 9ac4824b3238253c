package e2e

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
)

// event is what the checker reads of a post to the observer.
type event struct {
	ID, Type, Conversation string
	Seq                    uint64
	Message                struct{ ID string }
	Reply                  reply
	Failure                failureEvent

	body string
}

type failureEvent struct {
	Stage, Turn, Result, Error string
	Answers                    []string
}

// firstEvents drops repeats, as an observer should.
func firstEvents(events []event) (first []event) {
	seen := map[string]bool{}
	for _, e := range events {
		if !seen[e.ID] {
			first = append(first, e)
		}
		seen[e.ID] = true
	}
	return first
}

// checkEvents requires one event for each accepted message and control, in the order of its conversation, and the same each time.
func (h deskHistory) checkEvents(broken breaches) {
	bodies := map[string]string{}
	for _, e := range h.events {
		if first, isRepeat := bodies[e.ID]; isRepeat && first != e.body {
			broken.add(wrongEvent, "%s came after %s", e.body, first)
		}
		bodies[e.ID] = e.body
	}

	type occurrence struct {
		conversation, kind, message string
		seq                         uint64
	}
	observed, stored, newest := map[occurrence]bool{}, map[message]bool{}, map[string]uint64{}
	for _, e := range firstEvents(h.events) {
		o, m := occurrence{e.Conversation, e.Type, e.Message.ID, e.Seq}, message{e.Conversation, e.Message.ID}
		switch {
		case observed[o], e.Type == "message" && stored[m]:
			broken.add(wrongEvent, "%+v has come before, under another id", o)
		case e.Seq < newest[e.Conversation]:
			broken.add(wrongEvent, "%+v first came after the event at %d", o, newest[e.Conversation])
		}
		observed[o] = true
		stored[m] = true
		newest[e.Conversation] = max(newest[e.Conversation], e.Seq)
	}

	for m, ack := range h.accepted {
		if !observed[occurrence{m.conversation, "message", m.id, ack.seq}] {
			broken.add(unobserved, "the message %v at %d", m, ack.seq)
		}
	}
	for _, c := range h.controls {
		if !observed[occurrence{c.conversation, c.kind, "", c.seq}] {
			broken.add(unobserved, "the %s of %s at %d", c.kind, c.conversation, c.seq)
		}
	}
}

// entry is a message, a pause or a resume in a conversation's log.
type entry struct {
	id  string
	seq uint64
	at  time.Time // of its acceptance, or zero if its sender got none
}

func (e entry) acceptedBefore(t time.Time) bool { return !e.at.IsZero() && e.at.Before(t) }

func firstAfter(entries []entry, seq uint64, matches func(entry) bool) (entry, bool) {
	for _, e := range entries {
		if e.seq > seq && matches(e) {
			return e, true
		}
	}
	return entry{}, false
}

// story is one conversation in the order of its log. It comes from the observer, which alone learns
// of a request that was stored and not acknowledged, and of a turn that has ended with no reply.
type story struct {
	messages, pauses, resumes []entry
	replies, said             []reply
	setAside                  []reply // A pause has ended their delivery.

	says map[string]uint64 // by id, where each accepted say was stored

	// These are by a message's id.
	seqs     map[string]uint64
	answers  map[string]reply
	failures map[string]failureEvent
	claims   map[string][]claim
}

type stories map[string]*story

func (all stories) of(conversation string) *story {
	if all[conversation] == nil {
		all[conversation] = &story{
			says: map[string]uint64{}, seqs: map[string]uint64{}, answers: map[string]reply{},
			failures: map[string]failureEvent{}, claims: map[string][]claim{},
		}
	}
	return all[conversation]
}

func (h deskHistory) stories() stories {
	all, acceptedAt := stories{}, map[uint64]time.Time{}
	for _, ack := range h.accepted {
		acceptedAt[ack.seq] = ack.at
	}
	for _, c := range h.controls {
		acceptedAt[c.seq] = c.at
	}
	events := firstEvents(h.events)
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, e := range events {
		all.of(e.Conversation).add(e, entry{e.Message.ID, e.Seq, acceptedAt[e.Seq]})
	}
	for m, ack := range h.says {
		all.of(m.conversation).says[m.id] = ack.seq
	}
	for _, c := range h.claims {
		s := all.of(c.conversation)
		for _, id := range c.messages {
			s.claims[id] = append(s.claims[id], c)
		}
	}
	return all
}

func (s *story) add(e event, stored entry) {
	switch {
	case e.Type == "message":
		s.messages = append(s.messages, stored)
		s.seqs[stored.id] = e.Seq
	case e.Type == "pause":
		s.pauses = append(s.pauses, stored)
	case e.Type == "resume":
		s.resumes = append(s.resumes, stored)
	case e.Type == "reply" && e.Reply.isSay():
		s.said = append(s.said, e.Reply)
	case e.Type == "reply":
		s.replies = append(s.replies, e.Reply)
		for _, id := range e.Reply.Answers {
			s.answers[id] = e.Reply
		}
	case e.Failure.Stage == "turn":
		for _, id := range e.Failure.Answers {
			s.failures[id] = e.Failure
		}
	case e.Failure.Result == "cancelled" && len(s.replies) > 0:
		r := s.replies[len(s.replies)-1]
		if r.Turn == e.Failure.Turn && lastBefore(s.pauses, e.Seq) > r.Seq {
			s.setAside = append(s.setAside, r)
		}
	}
}

// span returns where the first and the last of some messages were stored, or zero for one that the observer has not had.
func (s *story) span(ids []string) (first, last uint64) {
	if len(ids) == 0 {
		return 0, 0
	}
	return s.seqs[ids[0]], s.seqs[ids[len(ids)-1]]
}

func lastBefore(entries []entry, seq uint64) (last uint64) {
	for _, e := range entries {
		if e.seq < seq {
			last = e.seq
		}
	}
	return last
}

func (s *story) isPausedAt(seq uint64) bool {
	return lastBefore(s.pauses, seq) > lastBefore(s.resumes, seq)
}

// isTakenOver reports whether a message has no turn, and came during a pause or was still pending when one began.
func (s *story) isTakenOver(id string) bool {
	seq, isStored := s.seqs[id]
	if !isStored || s.hasTurn(id) {
		return false
	}
	end := uint64(math.MaxUint64)
	if next, found := firstAfter(s.messages, seq, func(m entry) bool { return s.hasTurn(m.id) }); found {
		end = next.seq
	}
	return s.isPausedAt(seq) || lastBefore(s.pauses, end) > seq
}

func (s *story) isNextTakenOver(id string) bool {
	next, found := firstAfter(s.messages, s.seqs[id], func(entry) bool { return true })
	return found && s.isTakenOver(next.id)
}

func (s *story) hasTurn(id string) bool {
	_, isAnswered := s.answers[id]
	_, hasFailed := s.failures[id]
	return isAnswered || hasFailed
}

// hasRightlyFailed reports whether a message's turn has failed after a claim, or because the storage had no room for its documents.
func (s *story) hasRightlyFailed(id string) bool {
	failure, hasFailed := s.failures[id]
	return hasFailed && (len(s.claims[id]) > 0 || strings.Contains(failure.Error, "no room"))
}
