package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// eventsOf describes a run of a conversation's entries as they now read, whichever page their edits and deletes are on.
func (a *Admin) eventsOf(ctx context.Context, key names.Key, entries []journal.Entry) ([]Event, error) {
	events := []Event{}
	if len(entries) == 0 {
		return events, nil
	}
	corrections, _, err := follow.Corrections(ctx, a.log, key, firstMessageOf(entries)-1)
	for _, entry := range entries {
		event, correction := eventOf(corrections.Correct(entry)), corrections.Of(entry.Seq)
		if _, isMessage := entry.Body.(journal.Message); isMessage {
			event.Deleted, event.Edited = correction.Deleted, correction.Edited
			event.Summary = event.markedSummary()
		}
		events = append(events, event)
	}
	return events, err
}

func (e Event) markedSummary() string {
	switch {
	case e.Deleted:
		return e.Summary + " (deleted)"
	case e.Edited:
		return e.Summary + " (edited)"
	}
	return e.Summary
}

// firstMessageOf returns where the entries begin, or the earliest message that one of them is the transcript of.
func firstMessageOf(entries []journal.Entry) uint64 {
	first := entries[0].Seq
	for _, entry := range entries {
		if t, isTranscript := entry.Body.(journal.Transcript); isTranscript && t.Message > 0 {
			first = min(first, t.Message)
		}
	}
	return first
}

// abridged leaves out the histories and files, which a timeline does not show and need not hold.
func abridged(entry journal.Entry) journal.Entry {
	switch b := entry.Body.(type) {
	case journal.Outcome:
		b.History, b.Recap, b.Attachments = nil, nil, namesOf(b.Attachments)
		entry.Body = b
	case journal.Message:
		b.Attachments = namesOf(b.Attachments)
		entry.Body = b
	case journal.Say:
		b.Attachments = namesOf(b.Attachments)
		entry.Body = b
	case journal.Resend:
		b.Outcome.Attachments = namesOf(b.Outcome.Attachments)
		entry.Body = b
	}
	return entry
}

// eventOf describes an entry that has been abridged.
func eventOf(entry journal.Entry) Event {
	event := Event{Seq: entry.Seq, At: entry.At, Kind: journal.KindOf(entry.Body), Summary: text.Line(summary(entry.Body), limits.ErrorText)}
	body := entry.Body
	switch b := body.(type) {
	case journal.Outcome:
		if !b.Effects.State || b.Growth != nil && b.Growth.SameState { // Only a change of the state is shown.
			b.State, b.Effects.State = nil, false
		}
		b.Growth = nil
		body = b
	case journal.Message:
		event.RetryOf = b.Retry.Seq
	case journal.Prepare:
		for _, w := range cmp.Or(b.Effects.Commit, &journal.Outline{}).Writes {
			event.Documents = append(event.Documents, w.Path)
		}
		b.Attachments, b.Effects.Commit = namesOf(b.Attachments), nil
		body = b
	}
	event.Entry, _ = jsontext.Marshal(body) // It was decoded from JSON.
	return event
}

// namesOf leaves out the files' content, and their URLs, which may be secret.
func namesOf(files []chat.Attachment) (named []chat.Attachment) {
	for _, a := range files {
		named = append(named, chat.Attachment{Type: a.Type, Name: a.Name})
	}
	return named
}

func summary(body journal.Body) string {
	switch b := body.(type) {
	case journal.Message:
		return summarizeMessage(b)
	case journal.Control:
		return b.ID + " " + b.For + " " + b.Text
	case journal.Outcome:
		return summarizeOutcome(b)
	case journal.Discard:
		return summarizeDiscard(b)
	case journal.Prepare:
		return summarizePrepare(b)
	case journal.Wake:
		return b.Note
	case journal.Say:
		return strings.TrimSpace(b.ID+" by "+cmp.Or(b.Author, string(b.Role))) + ": " + b.Text
	case journal.Claim:
		return strings.TrimSuffix("for "+strings.Join(b.Answers, ", ")+": "+b.Note, ": ")
	case journal.Attempt:
		return fmt.Sprintf("number %d, of the reply at %d", b.Number, b.Reply)
	case journal.Receipt:
		said := []string{string(b.Result)}
		for _, part := range b.Parts {
			if part.Error != "" {
				said = append(said, part.Error)
			}
		}
		return strings.Join(slices.Compact(said), "; ")
	case journal.Resend:
		return fmt.Sprint("of the reply at ", b.Reply)
	case journal.Bounce:
		return fmt.Sprintf("the reply at %d did not arrive: %s", b.Reply, b.Error)
	case journal.Transcript:
		return fmt.Sprintf("of the message at %d: %s %s", b.Message, b.Text, b.Error)
	case journal.Junk:
		return b.Reason
	}
	return ""
}

func summarizeMessage(m journal.Message) string {
	s := m.ID
	if m.Author != "" {
		s += " by " + m.Author
	}
	if !m.NeedsAnswer() {
		s += " (context)"
	}
	if m.Retry.Seq > 0 {
		s += fmt.Sprintf(" (retried from %d)", m.Retry.Seq)
	}
	if m.Button != "" {
		s += fmt.Sprintf(" (tapped %s)", m.Button)
	}
	if len(m.Attachments) > 0 {
		s += fmt.Sprintf(" (%d attached)", len(m.Attachments))
	}
	return s + ": " + m.Text
}

func summarizeOutcome(o journal.Outcome) string {
	s := string(o.Result)
	if len(o.Answers) > 0 {
		s += " [" + strings.Join(o.Answers, ", ") + "]"
	}
	if o.Overtaken {
		s += ", overtaken"
	}
	if o.Truncated {
		s += ", cut off"
	}
	s = strings.Join(append([]string{s}, effectsOf(o)...), ", ") + leftOut(o)
	if o.Text+o.Error != "" {
		s += ": " + o.Text + o.Error
	}
	return s
}

// leftOut describes what was cut from a turn's last prompt to make the model accept it.
func leftOut(o journal.Outcome) string {
	if len(o.Drafts) == 0 || len(o.Drafts[len(o.Drafts)-1].Calls) == 0 {
		return ""
	}
	calls := o.Drafts[len(o.Drafts)-1].Calls
	lacked := calls[len(calls)-1].LeftOut
	var what []string
	for _, part := range []struct {
		count int
		noun  string
	}{{lacked.Lines, "line(s) of history"}, {lacked.Images, "image(s)"}, {lacked.Messages, "later message(s)"}} {
		if part.count > 0 {
			what = append(what, fmt.Sprint(part.count, " ", part.noun))
		}
	}
	if len(what) == 0 {
		return ""
	}
	return ", left out " + strings.Join(what, " and ")
}
