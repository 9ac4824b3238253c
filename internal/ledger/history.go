package ledger

import (
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/text"
)

// history is the conversation up to the end of the last turn. An outcome
// cannot hold its own reply's line, because the delivery comes after it.
func (e Ending) history() []journal.Line {
	o := e.Outcome
	if o.Result != journal.Replied {
		return o.History
	}
	// A reply that is sent again stands where it was heard.
	lines := slices.DeleteFunc(slices.Clone(o.History), func(line journal.Line) bool { return line.Role == journal.Assistant && line.ID == o.ID })
	return trim(append(lines, journal.Line{Role: journal.Assistant, ID: o.ID, Text: o.Text, Delivery: e.Receipt.Result}))
}

// Heard is the history without the replies that nobody is known to have seen.
func (s State) Heard() []journal.Line {
	return slices.DeleteFunc(slices.Clone(s.History), func(line journal.Line) bool {
		return line.Role == journal.Assistant && line.Delivery != journal.Delivered
	})
}

// Extend returns the history with messages added. Each takes its place in the
// log's order among the lines that no reply has followed.
func Extend(history []journal.Line, messages ...Input) []journal.Line {
	lines := slices.Clone(history)
	for _, m := range messages[max(0, len(messages)-limits.HistoryLines):] {
		line := journal.Line{Role: journal.User, ID: m.ID, Seq: m.Seq, Text: m.Text, Author: m.Author}
		if m.Staff {
			line.Role = journal.Staff
		}
		for _, a := range m.Attachments { // A URL may expire, and would then fail every later turn.
			line.Attachments = append(line.Attachments, journal.Attachment{Type: a.Type, Name: a.Name})
		}
		at := len(lines)
		for at > 0 && lines[at-1].Role != journal.Assistant && lines[at-1].Seq > line.Seq {
			at--
		}
		lines = slices.Insert(lines, at, line)
	}
	return trim(lines)
}

func isMessage(line journal.Line, id string) bool {
	return line.Role != journal.Assistant && line.ID == id
}

// Has reports whether a history has the message with that id.
func Has(history []journal.Line, id string) bool {
	return slices.ContainsFunc(history, func(line journal.Line) bool { return isMessage(line, id) })
}

// Corrects reports whether a control changes a line of a history.
func Corrects(c journal.Control, history []journal.Line) bool {
	return slices.ContainsFunc(history, func(line journal.Line) bool {
		return isMessage(line, c.ID) && (c.Kind == journal.Delete || c.Kind == journal.Edit && line.Text != text.Clip(c.Text, limits.HistoryLineText))
	})
}

func corrected(history []journal.Line, id, text string) []journal.Line {
	lines := slices.Clone(history)
	for i := range lines {
		if isMessage(lines[i], id) {
			lines[i].Text = text
		}
	}
	return trim(lines)
}

// trim drops the oldest lines until the rest is within budget and does not
// begin with a reply to something that has gone. It may change lines.
func trim(lines []journal.Line) []journal.Line {
	start, size := len(lines), 0
	for i := len(lines) - 1; i >= max(0, len(lines)-limits.HistoryLines); i-- {
		lines[i].Text = text.Clip(lines[i].Text, limits.HistoryLineText)
		if size += len(lines[i].Text) + len(lines[i].Author) + 2*limits.Label*len(lines[i].Attachments); size > limits.HistoryText {
			break
		}
		if lines[i].Role != journal.Assistant {
			start = i
		}
	}
	return lines[start:]
}
