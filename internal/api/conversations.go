package api

import (
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/problem"
)

// keepAliveEvery stops proxies from closing a quiet event stream.
const keepAliveEvery = 15 * time.Second

func (a api) conversationRoutes() map[string]handler {
	return map[string]handler{
		"POST /v1/conversations/{id}/messages": a.postMessage,
		"GET /v1/conversations/{id}/events":    a.streamEvents,
	}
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
	ack, err := a.Service.Send(r.Context(), r.PathValue("id"), ingest.Message{ID: m.ID, Text: m.Text})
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
