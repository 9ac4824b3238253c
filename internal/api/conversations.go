package api

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// keepAliveEvery stops proxies from closing a quiet event stream.
const keepAliveEvery = 15 * time.Second

func (a api) postMessage(w http.ResponseWriter, r *http.Request) {
	body, ok := readBody(w, r, limits.MessageBody)
	if !ok {
		return
	}
	m, err := journal.ParseMessage(body)
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	ack, err := a.Service.Send(r.Context(), r.PathValue("id"), ingest.Message{ID: m.ID, Text: m.Text})
	if err != nil {
		refuse(w, statusOf(err), err.Error())
		return
	}
	writeJSON(w, http.StatusAccepted, "application/json", ack)
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, ingest.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, ingest.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	default:
		return http.StatusServiceUnavailable
	}
}

// streamEvents sends a conversation's live events as server-sent events.
func (a api) streamEvents(w http.ResponseWriter, r *http.Request) {
	key, err := names.KeyOf(r.PathValue("id"))
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	events, err := a.Service.Watch(r.Context(), key)
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, fmt.Sprintf("cannot watch (%v); try again", err))
		return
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
			return
		case <-a.Closing:
			return
		}
	}
}
