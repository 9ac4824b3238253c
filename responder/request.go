package responder

import (
	"cmp"
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/responder/internal/turn"
)

// requestOf is a step in the form that a model takes.
func requestOf(step turn.Generate) Turn {
	request := Turn{
		ID: step.ID, Attempt: step.Attempt, History: messagesOf(step.History),
		MorePending: step.Backlog, TextOnly: step.LeftOut.Images > 0,
	}
	inputs := slices.SortedStableFunc(slices.Values(step.Messages), func(a, b ledger.Input) int { return cmp.Compare(a.FirstSeq(), b.FirstSeq()) })
	followed := !inputs[len(inputs)-1].Retry.Late
	for _, in := range inputs {
		m := Message{ID: in.ID, Role: User, Text: in.Text, Author: in.Author, Metadata: in.Metadata, place: in.Place(step.History)}
		m.Attachments = attachmentsOf(in.Attachments, request.TextOnly)
		// A late message needs no mark if all that came after it is pending too, since the order then shows it.
		m.Late = in.Retry.Late && (m.place < len(step.History) || !followed)
		request.Pending = append(request.Pending, m)
	}
	if recap := step.Recap; recap != nil {
		request.Previous = &Previous{
			Result: string(recap.Result), Claimed: recap.Claimed,
			Notes: append([]string{}, recap.Notes...), Messages: append([]Message{}, messagesOf(recap.Messages)...),
		}
	}
	return request
}

func messagesOf(lines []journal.Line) (messages []Message) {
	messages = slices.Grow(messages, len(lines))
	for _, line := range lines {
		messages = append(messages, Message{ID: line.ID, Role: Role(line.Role), Text: line.Text, Author: line.Author, Attachments: attachmentsOf(line.Attachments, true)})
	}
	return messages
}

func attachmentsOf(stored []journal.Attachment, namesOnly bool) (attachments []Attachment) {
	for _, a := range stored {
		if namesOnly {
			a.URL, a.Data = "", nil
		}
		attachments = append(attachments, Attachment(a.Sniffed()))
	}
	return attachments
}
