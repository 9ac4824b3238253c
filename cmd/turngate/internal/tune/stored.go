package tune

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/window"
)

// enough is about how many stored messages are read. More would change the figures little, and load the server.
const enough = 20_000

// ReadStored returns the messages of a server's most recently active conversations, oldest first.
func ReadStored(ctx context.Context, call api.Caller) (messages []Message, err error) {
	for page := (admin.Page{Limit: limits.Page}); ; {
		list, err := api.Conversations.Do(ctx, call, api.SearchRequest{Page: page})
		if err != nil {
			return nil, err
		}
		for _, c := range list.Conversations {
			events, err := messageEvents(ctx, call, c.ID, enough-len(messages))
			if err != nil {
				return nil, err
			}
			messages = append(messages, answerable(c.ID, events)...)
		}
		if page.Before = list.Next; list.Next == 0 || len(messages) >= enough {
			slices.SortFunc(messages, func(a, b Message) int { return cmp.Compare(a.Seq, b.Seq) })
			return messages, nil
		}
	}
}

// messageEvents returns about the wanted number of a conversation's latest messages, oldest first.
func messageEvents(ctx context.Context, call api.Caller, conversation string, wanted int) (events []admin.Event, err error) {
	request := api.TimelineRequest{Conversation: api.Conversation{Name: conversation}, Page: admin.Page{Limit: limits.Page}}
	for more := true; more && len(events) < wanted; {
		timeline, err := api.Timeline.Do(ctx, call, request)
		if err != nil && api.ProblemOf(err).Status == http.StatusNotFound {
			return nil, nil // It has just been erased.
		}
		if err != nil {
			return nil, err
		}
		events = append(slices.DeleteFunc(timeline.Events, func(e admin.Event) bool { return e.Kind != "message" }), events...)
		request.Before, more = timeline.Next, timeline.Next > 0
	}
	return events, nil
}

// answerable leaves out what a worker does not learn from: context, staff, and an operator's retries, which repeat a message.
func answerable(conversation string, events []admin.Event) (messages []Message) {
	for _, event := range events {
		var m journal.Message
		if json.Unmarshal(event.Entry, &m) != nil || !m.NeedsAnswer() || event.RetryOf > 0 {
			continue
		}
		messages = append(messages, Message{conversation, window.Message{Seq: event.Seq, At: event.At, Shape: journal.ShapeOf(m)}})
	}
	return messages
}
