package worker

import (
	"slices"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// requestOf is a step in the form that a model takes.
func requestOf(step turn.Generate, now time.Time) responder.Turn {
	request := responder.Turn{
		ID: step.ID, Attempt: step.Attempt, Discarded: step.Discarded, History: messagesOf(step.History),
		MorePending: step.Backlog, TextOnly: step.TextOnly, Cacheable: step.Cacheable, Spare: step.Spare,
		State: slices.Clone(step.State), Refusal: step.Refusal,
	}
	var inputs []ledger.Input
	if wake := step.Messages[0].Wake; wake != nil { // A wake-up is alone in its turn.
		request.Wake = &responder.Wake{Note: wake.Note, After: now.Sub(wake.At)}
	} else {
		inputs = slices.Clone(step.Messages)
		ledger.SortAsWritten(inputs)
	}
	followed := len(inputs) > 0 && !inputs[len(inputs)-1].Retry.Late
	request.Pending = slices.Grow(request.Pending, len(inputs))
	for _, in := range inputs {
		later := step.History[in.Place(step.History):]
		m := responder.Message{ID: in.ID, Role: responder.User, Text: in.Said(), Author: in.Author, Metadata: in.Metadata, Button: in.Button, Written: in.Written, Later: len(later)}
		m.Attachments = attachmentsOf(in.Seq, in.Attachments, request.TextOnly)
		// A late retry needs no mark if all that came after it is pending too, since the order then shows it.
		m.Late = in.Retry.Late && (len(later) > 0 || !followed) || slices.ContainsFunc(later, wasSent)
		if !in.Written.IsZero() {
			m.Age = now.Sub(in.Written)
		}
		request.Pending = append(request.Pending, m)
	}
	if recap := step.Recap; recap != nil {
		request.Previous = &responder.Previous{
			Result: string(recap.Result), Claimed: recap.Claimed, Refusal: turn.RefusalsOf(recap.Refusal),
			Notes: append([]string{}, recap.Notes...), Messages: append([]responder.Message{}, messagesOf(recap.Messages)...),
		}
	}
	return request
}

func wasSent(line journal.Line) bool { return line.IsReply() && !line.IsSilence() }

func messagesOf(lines []journal.Line) (messages []responder.Message) {
	messages = slices.Grow(messages, len(lines))
	for _, line := range lines {
		messages = append(messages, responder.Message{
			ID: line.ID, Role: line.Role, Text: line.Text, Author: line.Author,
			Written: line.Written, Attachments: attachmentsOf(line.Seq, line.Attachments, true),
		})
	}
	return messages
}

func attachmentsOf(message uint64, stored []chat.Attachment, namesOnly bool) (attachments []responder.Attachment) {
	for i, a := range stored {
		if namesOnly {
			a.URL, a.Data = "", nil
		}
		attachments = append(attachments, attachmentOf(journal.FileID{Message: message, Index: i}, a))
	}
	return attachments
}

func attachmentOf(id journal.FileID, a chat.Attachment) responder.Attachment {
	a.ID = id.String()
	return a.Sniffed()
}
