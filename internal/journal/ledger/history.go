package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// lines returns the outcome's history plus its reply, which is stored apart because its delivery comes later.
// The caller must not change them.
func (e *Ending) lines() []journal.Line {
	history := e.Outcome.History
	reply, has := e.replyLine()
	if !has {
		return slices.Clip(history)
	}
	for i := range history {
		if history[i].ID == reply.ID && history[i].IsReply() { // A reply that is sent again moves to the end.
			return slices.Concat(history[:i], history[i+1:], []journal.Line{reply})
		}
	}
	if len(e.withReply) == 0 || e.withReply[len(e.withReply)-1].Delivery != reply.Delivery {
		e.setHistory(history, nil)
	}
	return e.withReply
}

// setHistory gives the outcome a new copy of some lines as its history. That one copy also serves as the history with the reply.
func (e *Ending) setHistory(earlier, added []journal.Line) {
	lines := make([]journal.Line, 0, len(earlier)+len(added)+1)
	lines = append(append(lines, earlier...), added...)
	e.Outcome.History = slices.Clip(lines)
	if reply, has := e.replyLine(); has {
		lines = append(lines, reply)
	}
	e.withReply = lines
}

// replyLine returns the line that the outcome itself adds to its history, if it adds one.
func (e *Ending) replyLine() (reply journal.Line, has bool) {
	o := &e.Outcome
	if o.Result == journal.Silent && o.Memory.Seq > 0 { // There is nothing to deliver, so it counts at once.
		return journal.Line{Role: chat.Assistant, Sent: len(o.Answers) == 0, ID: o.ID, Delivery: journal.Delivered, Memory: o.Memory}, true
	}
	if o.Result != journal.Replied {
		return journal.Line{}, false
	}
	reply = journal.Line{
		Role: cmp.Or(o.Speaker, chat.Assistant), Sent: o.Speaker != "" || len(o.Answers) == 0, ID: o.ID, Author: o.Author,
		Text: text.Clip(o.Text, limits.HistoryLineText), Delivery: e.Receipt.ForPerson(), Attachments: chat.NamesOf(o.Attachments), Memory: o.Memory,
	}
	if t := o.Template; t != nil && reply.Text == "" && len(o.Attachments) == 0 { // Models refuse an empty line.
		reply.Text = text.Clip("[template "+strings.TrimSuffix(t.Name+": "+strings.Join(t.Parameters, ", "), ": ")+"]", limits.HistoryLineText)
	}
	return reply, true
}

// Heard returns the history without the replies that are not known to have arrived. The caller must not change it.
func (s State) Heard() []journal.Line {
	unheard := func(line journal.Line) bool { return line.IsReply() && line.Delivery != journal.Delivered }
	if !slices.ContainsFunc(s.History, unheard) {
		return s.History
	}
	return slices.DeleteFunc(slices.Clone(s.History), unheard)
}

// Extend returns the history with messages added, each in its place.
func (b Budget) Extend(history []journal.Line, messages ...Input) []journal.Line {
	messages = messages[max(0, len(messages)-b.grown().Lines-1):] // One too many still brings about the cut.
	lines := append(make([]journal.Line, 0, len(history)+len(messages)), history...)
	for _, m := range messages {
		if m.Wake == nil {
			lines = slices.Insert(lines, m.Place(lines), m.line())
		}
	}
	return b.trim(lines)
}

// Place returns a message's index in a history. Messages keep the order in which they were written, and one with no
// time follows all that arrived before it. One goes back before a reply only if it is a late retry, or has arrived out of order.
func (in Input) Place(history []journal.Line) int {
	place, timed := len(history), !in.Written.IsZero()
	for i, line := range slices.Backward(history) {
		switch {
		case line.IsReply() && (in.Retry.Late || timed):
		case line.IsReply():
			return place
		case !in.follows(line):
			place = i
		case timed && line.Written.IsZero(): // A line before this one may yet have a later time.
		default:
			return place
		}
	}
	return place
}

// follows goes by the log's order, unless both have times that say otherwise.
func (in Input) follows(line journal.Line) bool {
	if in.Written.IsZero() || line.Written.IsZero() || in.Written.Equal(line.Written) {
		return in.FirstSeq() > line.Seq
	}
	return in.Written.After(line.Written)
}

// SortAsWritten puts inputs in the order that [Input.Place] gives them.
func SortAsWritten(inputs []Input) {
	slices.SortStableFunc(inputs, func(a, b Input) int { return cmp.Compare(a.FirstSeq(), b.FirstSeq()) })
	if !slices.ContainsFunc(inputs, func(in Input) bool { return !in.Written.IsZero() }) {
		return
	}
	times := make(map[uint64]time.Time, len(inputs))
	var latest time.Time
	for _, in := range inputs {
		if in.Written.After(latest) {
			latest = in.Written
		}
		times[in.Seq] = cmp.Or(in.Written, latest)
	}
	slices.SortStableFunc(inputs, func(a, b Input) int { return times[a.Seq].Compare(times[b.Seq]) })
}

func (in Input) line() journal.Line {
	line := journal.Line{
		Role: chat.User, ID: in.ID, Seq: in.FirstSeq(), Text: in.Said(), Author: in.Author,
		Written: in.Written, Transcribed: in.Transcript != "", Attachments: chat.NamesOf(in.Attachments),
	}
	if in.Staff {
		line.Role = chat.Staff
	}
	return line
}

func isMessage(line journal.Line, id string) bool {
	return !line.IsReply() && line.ID == id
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
			lines[i].Text, lines[i].Transcribed = text, false
		}
	}
	return lines
}

func undelivered(history []journal.Line, turn string) []journal.Line {
	lines := slices.Clone(history)
	for i, line := range lines {
		if line.IsReply() && line.ID == turn {
			lines[i].Delivery = journal.Undelivered
		}
	}
	return lines
}

func without(history []journal.Line, id string) []journal.Line {
	return slices.DeleteFunc(slices.Clone(history), func(line journal.Line) bool { return isMessage(line, id) })
}
