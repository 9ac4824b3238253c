package admin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// eventsOf describes abridged entries as they now read.
func eventsOf(entries []journal.Entry, corrections *story.Corrections) []Event {
	events := make([]Event, 0, len(entries))
	for _, entry := range entries {
		events = append(events, eventOf(corrections.Correct(entry), corrections.Of(entry)))
	}
	return events
}

func eventOf(entry journal.Entry, correction story.Correction) Event {
	event := Event{Seq: entry.Seq, At: entry.At, Kind: journal.KindOf(entry.Body), Summary: text.Line(summary(entry.Body), limits.ErrorText)}
	switch b := entry.Body.(type) {
	case journal.Message:
		event.RetryOf, event.Deleted, event.Edited = b.Retry.Seq, correction.Deleted, correction.Edited
	case journal.Prepare:
		event.Documents = pathsOf(b)
		b.Effects.Commit = nil
		entry.Body = b
	}
	if event.Deleted {
		event.Summary += " (deleted)"
	}
	if event.Edited {
		event.Summary += " (edited)"
	}
	event.Entry, _ = jsontext.Marshal(entry.Body) // It was decoded from JSON.
	return event
}

func summary(body journal.Body) string {
	switch b := body.(type) {
	case journal.Message:
		return summarizeMessage(b)
	case journal.Control:
		return summarizeControl(b)
	case journal.Outcome:
		return summarizeOutcome(b)
	case journal.Discard:
		return strings.TrimSuffix(string(b.Draft.Discarded)+": "+inTheWayOf(b), ": ")
	case journal.Prepare:
		return summarizePrepare(b)
	case journal.Memory:
		return fmt.Sprint(b.Size, " bytes")
	case journal.Wake:
		return b.Note
	case journal.Say:
		if b.Handover {
			return "to the staff of the chat service"
		}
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

func summarizeControl(c journal.Control) string {
	switch {
	case c.Failure > 0:
		return fmt.Sprint("the failure at ", c.Failure, " was dismissed")
	case c.Through > 0:
		return fmt.Sprint("the wait for a human was dismissed, up to ", c.Through)
	}
	return c.ID + " " + c.For + " " + c.Text
}

func summarizeMessage(m journal.Message) string {
	s := m.ID
	if m.Author != "" {
		s += " by " + m.Author
	}
	if !m.NeedsAnswer() {
		s += " (context)"
	}
	if m.Pause {
		s += fmt.Sprintf(" (pauses for %s)", m.PauseFor)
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
	if u := o.Usage; u != nil && u.Cached > 0 {
		s += fmt.Sprintf(", %d of %d input tokens cached", u.Cached, u.Input)
	}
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
	}{{lacked.Lines, "line(s) of history"}, {lacked.Memories, "memory item(s)"}, {lacked.Images, "file(s)"}, {lacked.Messages, "later message(s)"}} {
		if part.count > 0 {
			what = append(what, fmt.Sprint(part.count, " ", part.noun))
		}
	}
	if len(what) == 0 {
		return ""
	}
	return ", left out " + strings.Join(what, " and ")
}

// effectsOf says what an outcome did beside sending its text.
func effectsOf(o journal.Outcome) (did []string) {
	if o.Effects.Commit != "" {
		did = append(did, "committed documents")
	}
	if o.Effects.State {
		did = append(did, "stored state")
	}
	if o.Effects.Pause {
		did = append(did, "handed over")
	}
	if o.Effects.Wake && o.Wake != nil {
		did = append(did, "wakes after "+o.Wake.At.Sub(o.At).Round(time.Second).String())
	}
	if len(o.Buttons) > 0 {
		did = append(did, fmt.Sprint(len(o.Buttons), " button(s)"))
	}
	if len(o.Attachments) > 0 {
		did = append(did, fmt.Sprint(len(o.Attachments), " attached"))
	}
	for _, fault := range o.Dropped {
		did = append(did, "left out its "+fault)
	}
	return did
}

// summarizePrepare names the documents that a draft asks to write, and those that it depends on.
func summarizePrepare(p journal.Prepare) string {
	commit := cmp.Or(p.Effects.Commit, &journal.Outline{})
	var parts []string
	for _, w := range commit.Writes {
		parts = append(parts, w.Operation+" "+w.Path)
	}
	for _, d := range commit.DependsOn {
		parts = append(parts, "depend on "+d.Path)
	}
	return strings.Join(parts, ", ")
}

// inTheWayOf names the documents for which the gate refused a draft.
func inTheWayOf(d journal.Discard) string {
	var inTheWay []string
	for _, r := range d.Refusal {
		inTheWay = append(inTheWay, r.Path+" ("+r.Reason+")")
	}
	return strings.Join(inTheWay, ", ")
}
