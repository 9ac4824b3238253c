package api

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/ops"
	"github.com/turngate/turngate/internal/problem"
)

// keepAliveEvery stops proxies from closing a quiet event stream.
const keepAliveEvery = 15 * time.Second

func (a api) conversationRoutes() map[string]handler {
	return map[string]handler{
		"POST /v1/turns/{operation}":           a.operations(ops.TurnsGroup),
		"POST /v1/conversations/{id}/messages": a.postMessage,
		"GET /v1/conversations/{id}/events":    a.streamEvents,
		"PATCH /v1/conversations/{id}/messages/{message}": route(a, ops.EditMessage, func(r *http.Request, q *query) ops.EditMessageRequest {
			return ops.EditMessageRequest{MessageRequest: message(r, q), Text: field[struct{ Text string }](q).Text}
		}),
		"DELETE /v1/conversations/{id}/messages/{message}": route(a, ops.DeleteMessage, message),
		"POST /v1/conversations/{id}/pause": route(a, ops.Pause, func(r *http.Request, q *query) ops.PauseRequest {
			return ops.PauseRequest{Conversation: conversation(r, q), For: cmp.Or(q.Get("for"), field[struct{ For string }](q).For)}
		}),
		"POST /v1/conversations/{id}/typing": route(a, ops.Typing, conversation),
		"POST /v1/conversations/{id}/resume": route(a, ops.Resume, conversation),
		"POST /v1/conversations/{id}/stop":   route(a, ops.Stop, conversation),
		"POST /v1/conversations/{id}/reset":  route(a, ops.Reset, conversation),
		"POST /v1/drafts/{draft}/claim": route(a, ops.Claim, func(r *http.Request, _ *query) ops.ClaimRequest {
			return ops.ClaimRequest{Draft: r.PathValue("draft")}
		}),

		"GET /v1/conversations": route(a, ops.Conversations, page),
		"GET /v1/status":        route(a, ops.Status, func(*http.Request, *query) struct{} { return struct{}{} }),
		"GET /v1/failures":      route(a, ops.Failures, page),
		"GET /v1/conversations/{id}": route(a, ops.Timeline, func(r *http.Request, q *query) ops.TimelineRequest {
			return ops.TimelineRequest{Conversation: conversation(r, q), Page: page(r, q)}
		}),
		"POST /v1/conversations/{id}/failures/{seq}/retry": route(a, ops.Retry, func(r *http.Request, q *query) ops.RetryRequest {
			q.Set("seq", r.PathValue("seq"))
			return ops.RetryRequest{Conversation: conversation(r, q), Seq: q.number("seq")}
		}),
		"DELETE /v1/conversations/{id}": route(a, ops.Erase, conversation),
	}
}

func conversation(r *http.Request, _ *query) ops.Conversation {
	return ops.Conversation{Name: r.PathValue("id")}
}

func message(r *http.Request, q *query) ops.MessageRequest {
	return ops.MessageRequest{Conversation: conversation(r, q), ID: journal.ID(r.PathValue("message"))}
}

func page(_ *http.Request, q *query) admin.Page {
	return admin.Page{Before: q.number("before"), Limit: int(q.number("limit"))}
}

// field reads the request's body, which may be empty.
func field[Body any](q *query) Body {
	body, err := ops.Decode[Body](q.body)
	q.err = cmp.Or(q.err, err)
	return body
}

func (a api) postMessage(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r, limits.MessageBody)
	if err != nil {
		return err
	}
	m, err := journal.ParseMessage(body)
	if err != nil {
		return problem.New(http.StatusBadRequest, err.Error())
	}
	ack, err := a.Service.Send(r.Context(), r.PathValue("id"), ops.Outgoing(m))
	if err == nil {
		writeJSON(w, http.StatusAccepted, "application/json", ack)
	}
	return err
}

// streamEvents sends a conversation's live events as server-sent events.
func (a api) streamEvents(w http.ResponseWriter, r *http.Request) error {
	key, err := names.KeyOf(r.PathValue("id"))
	if err != nil {
		return problem.New(http.StatusBadRequest, err.Error())
	}
	events, err := a.Service.Watch(r.Context(), key)
	if err != nil {
		return fmt.Errorf("cannot watch (%w); try again", err)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	for control := http.NewResponseController(w); control.Flush() == nil; {
		select {
		case event := <-events:
			if data, err := journal.Marshal(event); err == nil {
				_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
			}
		case <-time.After(keepAliveEvery):
			_, _ = io.WriteString(w, ":\n\n")
		case <-r.Context().Done():
			return nil
		case <-a.Closing:
			return nil
		}
	}
	return nil
}
