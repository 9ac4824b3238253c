package story

import (
	"cmp"
	"slices"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

// Story is a run of a conversation's entries, as they now read.
type Story struct {
	// Turns is oldest first. Only the last may be open.
	Turns []*Turn
	// Messages is those of all the turns, in the log's order.
	Messages []*Message

	corrections *Corrections
}

// Message is a message as it now reads, and its place in the log. One that
// was deleted has no words, but keeps the metadata and the time that say where it came from.
type Message struct {
	journal.Message
	Correction
	Seq uint64
	At  time.Time
	// Transcript is what its audio says, if that is known.
	Transcript string
	// Retried says that a retry has stored it again.
	Retried bool
}

// Of tells entries that run up to their conversation's end.
func Of(entries []journal.Entry) Story {
	var c Corrections
	for _, entry := range entries {
		c.Note(entry)
	}
	return c.Story(entries)
}

// Story tells entries that c has noted, in the light of all that it has noted since.
func (c *Corrections) Story(entries []journal.Entry) Story {
	s := Story{corrections: c}
	open := &Turn{}
	newest := map[string]*Message{}
	for _, stored := range entries {
		entry := c.Correct(stored)
		switch body := entry.Body.(type) {
		case journal.Message:
			m := &Message{Message: body, Correction: c.Of(entry), Seq: entry.Seq, At: entry.At}
			original, _ := stored.Body.(journal.Message)
			m.Metadata, m.Written, m.FromService = original.Metadata, original.Written, original.FromService
			if earlier := newest[m.ID]; earlier != nil && m.Retry.Seq > 0 {
				earlier.Retried = true
			}
			newest[m.ID] = m
			s.Messages = append(s.Messages, m)
			open.Messages = append(open.Messages, m)
		case journal.Transcript:
			if i, found := slices.BinarySearchFunc(s.Messages, body.Message, messageAt); found {
				s.Messages[i].Transcript = body.Text
			}
		case journal.Outcome:
			ended := open
			open = ended.end(entry, body)
			ended.Dismissed = c.dismissed[entry.Seq]
			s.Turns = append(s.Turns, ended)
			continue
		case journal.Resend:
			if turn := s.TurnAt(body.Reply); turn != nil {
				turn.Resent = true
			}
		case journal.Bounce:
			if turn := s.TurnAt(body.Reply); turn != nil {
				turn.Bounces = append(turn.Bounces, entry)
			}
		case journal.Attempt, journal.Receipt:
			if turn := s.TurnAt(replyOf(body)); turn != nil { // Otherwise it ended before these entries begin.
				turn.addAttempt(entry)
			}
			continue
		}
		open.Entries = append(open.Entries, entry)
	}
	if len(open.Entries) > 0 {
		s.Turns = append(s.Turns, open)
	}
	return s
}

func messageAt(m *Message, seq uint64) int { return cmp.Compare(m.Seq, seq) }

// TurnAt returns the turn of the outcome at seq, or nil.
func (s Story) TurnAt(seq uint64) *Turn {
	for _, turn := range slices.Backward(s.Turns) {
		if turn.Ended() && turn.Seq == seq {
			return turn
		}
	}
	return nil
}

// TurnOf returns the turn that has ended a message. If none has yet, it returns one that is open.
func (s Story) TurnOf(m *Message) *Turn {
	if i := slices.IndexFunc(s.Turns, func(turn *Turn) bool { return slices.Contains(turn.Messages, m) }); i >= 0 {
		return s.Turns[i]
	}
	return &Turn{}
}

// LastEnded returns the last turn that has ended, or else one that is open.
func (s Story) LastEnded() *Turn {
	for _, turn := range slices.Backward(s.Turns) {
		if turn.Ended() {
			return turn
		}
	}
	return &Turn{}
}

// Newest returns the last message that is wanted, or nil.
func (s Story) Newest(wanted func(*Message) bool) *Message {
	for _, m := range slices.Backward(s.Messages) {
		if wanted(m) {
			return m
		}
	}
	return nil
}

// IsDeleted reports whether the newest message with an id has been deleted, even if the story lacks that message.
func (s Story) IsDeleted(id string) bool {
	w := s.corrections.byID[id]
	return w != nil && w.deleted
}

// IsErased reports whether an erase that covers a turn has begun.
func (s Story) IsErased(turn *Turn) bool { return s.corrections.Erased > turn.Outcome.Through }

// SentAs returns the newest turn, and the part of its reply, that a receiver knows by an id. The turn is nil if there is none.
func (s Story) SentAs(id string) (*Turn, journal.Part) {
	for _, turn := range slices.Backward(s.Turns) {
		for _, part := range turn.Parts() {
			if part.Message == id {
				return turn, part
			}
		}
	}
	return nil, journal.Part{}
}

// Abridge leaves out an entry's history and files, which take room, and whose URLs may be secret.
func Abridge(entry journal.Entry) journal.Entry {
	switch b := entry.Body.(type) {
	case journal.Outcome:
		if !b.Effects.State || b.Growth != nil && b.Growth.SameState { // Only a change of the state is kept.
			b.State, b.Effects.State = nil, false
		}
		b.History, b.Growth, b.Recap, b.Trail = nil, nil, nil, journal.Trail{}
		b.Writers = "" // Like the history, they may be of messages that have since been deleted.
		b.Attachments = chat.NamesOf(b.Attachments)
		entry.Body = b
	case journal.Message:
		b.Attachments = chat.NamesOf(b.Attachments)
		entry.Body = b
	case journal.Say:
		b.Attachments = chat.NamesOf(b.Attachments)
		entry.Body = b
	case journal.Prepare:
		b.Attachments = chat.NamesOf(b.Attachments)
		entry.Body = b
	case journal.Resend:
		b.Outcome.Attachments = chat.NamesOf(b.Outcome.Attachments)
		entry.Body = b
	}
	return entry
}
