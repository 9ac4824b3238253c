package httpapi

import (
	"io"
	"net/http"
	"time"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

const (
	keepAlive = ":\n\n"
	// streamDone ends a stream for the clients of OpenAI and of the AI SDK.
	streamDone = "data: [DONE]\n\n"
)

// eventStream sends server-sent events. Until its first write, the response can still be an error.
type eventStream struct {
	w               http.ResponseWriter
	started, broken bool
}

func (s *eventStream) write(text string) {
	if s.broken {
		return
	}
	if !s.started {
		s.started = true
		s.w.Header().Set("Content-Type", eventsType)
		s.w.Header().Set("Cache-Control", "no-store")
		s.w.Header().Set("X-Accel-Buffering", "no") // Or nginx would hold the events back.
	}
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(limits.Stall)) // A reader that takes nothing is dropped.
	_, _ = io.WriteString(s.w, text)
	if s.broken = control.Flush() != nil; !s.broken {
		_ = control.SetWriteDeadline(time.Time{})
	}
}

// dataOf makes an event of each value.
func dataOf[T any](values ...T) (events string) {
	for _, value := range values {
		data, _ := jsontext.Marshal(value) // None of the types can fail.
		events += "data: " + string(data) + "\n\n"
	}
	return events
}
