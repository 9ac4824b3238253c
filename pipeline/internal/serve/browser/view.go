package browser

import (
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/journal/story"
)

// The kinds of [Event], beside the live events waiting and generating.
const (
	messageEvent    = "message"
	replyEvent      = "reply"
	unansweredEvent = "unanswered"
	editEvent       = "edit"
	deleteEvent     = "delete"
	clearEvent      = "clear"
	previewEvent    = "preview"
	pausedEvent     = "paused"
	resumedEvent    = "resumed"
)

// Event is something that the person may see.
type Event struct {
	Kind        string            `json:"event"`
	At          time.Time         `json:"at,omitzero"`
	ID          string            `json:"id,omitempty"`
	Text        string            `json:"text"`
	Role        chat.Role         `json:"role,omitempty"`
	Author      string            `json:"author,omitempty"`
	Answers     []string          `json:"answers,omitempty"`
	Buttons     []chat.Button     `json:"buttons,omitempty"`
	Attachments []chat.Attachment `json:"attachments,omitempty"`
	Truncated   bool              `json:"truncated,omitempty"`
	Failed      bool              `json:"failed,omitempty"`
	Until       time.Time         `json:"until,omitzero"`
	// Cursor is the place in the log that a page has reached with it. It is nil for a live event.
	Cursor *uint64 `json:"-"`
}

// View turns a conversation's steps into a page's events. The zero value shows no preview.
type View struct {
	preview feed.Preview
	pauses  pauses
}

// Apply takes the next step.
func (v *View) Apply(step follow.Step) (events []Event) {
	if event, visible := eventOf(step.Entry, step.Correction); visible {
		event.Cursor, event.At = &step.Entry.Seq, step.Entry.At
		events = append(events, event)
	}
	if event, visible := v.pauses.apply(step.Entry); visible {
		event.Cursor, event.At = &step.Entry.Seq, step.Entry.At
		events = append(events, event)
	}
	if step.Restart != nil {
		v.pauses = pauses{}
		events = append(events, Event{Kind: clearEvent, Cursor: &step.Restart.After})
	}
	shown := v.preview.Text
	if step.Event.Kind != "" {
		v.preview.Apply(step.Event)
	}
	if endsDraft(step.Entry.Body) || step.Restart != nil { // The live event that says so may have been lost.
		v.preview = feed.Preview{}
	}
	if v.preview.Text != shown {
		events = append(events, Event{Kind: previewEvent, Text: v.preview.Text})
	}
	if kind := step.Event.Kind; kind == feed.Waiting || kind == feed.Generating {
		events = append(events, Event{Kind: string(kind), At: step.Event.At})
	}
	return events
}

func endsDraft(body journal.Body) bool {
	switch body := body.(type) {
	case journal.Outcome:
		return len(body.Covers) > 0
	case journal.Discard:
		return true
	}
	return false
}

// eventOf returns what a page may see of an entry. It leaves out what an operator's retry has stored for a second time.
func eventOf(entry journal.Entry, c story.Correction) (event Event, visible bool) {
	switch body := entry.Body.(type) {
	case journal.Message:
		event = Event{Kind: messageEvent, ID: body.ID, Text: body.Text, Author: body.Author, Attachments: filesOf(entry)}
		return event, body.NeedsAnswer() && body.Retry.Seq == 0 && !c.Deleted && (!c.Edited || !c.Hidden)
	case journal.Control:
		return changeOf(body, c)
	case journal.Outcome:
		event = endingOf(body, entry.Seq)
		return event, body.Resends == 0 && (event.Kind == replyEvent || len(event.Answers) > 0)
	}
	return Event{}, false
}

// changeOf returns the event for an edit or a delete of something that the person wrote.
// If a hidden message has the same id, an edit may be meant for that one. The page then loses its own message, and gets no text.
func changeOf(control journal.Control, c story.Correction) (event Event, visible bool) {
	if control.Kind == journal.Delete || c.Hidden {
		return Event{Kind: deleteEvent, ID: control.ID}, c.Asks
	}
	return Event{Kind: editEvent, ID: control.ID, Text: control.Text}, c.Asks && !c.Deleted && !c.Edited
}

// endingOf returns the event for an outcome. It does not tell a stop from silence, and never says why a turn failed.
func endingOf(o journal.Outcome, seq uint64) Event {
	event := Event{Kind: unansweredEvent, Answers: o.Answered(), Failed: o.Result == journal.Failed}
	if reply := o.Broadcast("", seq); reply != nil { // A page is not told its conversation's id.
		event.Kind, event.ID, event.Text = replyEvent, reply.ID, reply.Text
		event.Role, event.Author = reply.Role, reply.Author
		event.Buttons, event.Attachments, event.Truncated = reply.Buttons, reply.Attachments, reply.Truncated
	}
	return event
}
