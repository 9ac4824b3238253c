package httpapi

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
	"github.com/turngate/turngate/responder"
)

func writeProblem[Problem any](w http.ResponseWriter, status int, problem Problem, cause error) {
	if status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", retryAfter(cause))
	}
	body, _ := jsontext.Marshal(problem) // It has only text and numbers.
	writeAnswer(w, status, problemType, body)
}

// retryAfter is the wait that an error asks for, in whole seconds and at least one.
func retryAfter(err error) string {
	wait := time.Second
	if hint, hasHint := errors.AsType[*responder.RetryHint](err); hasHint {
		wait = max(wait, hint.Wait)
	}
	return fmt.Sprintf("%.0f", math.Ceil(wait.Seconds()))
}

func answerWith[Answer any](w http.ResponseWriter, status int, answer Answer) error {
	body, err := jsontext.Marshal(answer)
	if err == nil {
		writeAnswer(w, status, jsonType, body)
	}
	return err
}

// writeAnswer sends a JSON object, with the names that have been noted as ignored.
func writeAnswer(w http.ResponseWriter, status int, contentType string, object []byte) {
	writeJSON(w, status, contentType, ops.NamingIgnored(object, ignoredIn(w)))
}

func writeJSON(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	send(w, append(body, '\n'))
}

func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength == 0 {
		return nil, nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, api.NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over %d bytes; send less", limit))
	}
	if errors.Is(err, errBusy) {
		w.Header().Set("Connection", "close") // Or the server would wait for the rest before it answers.
		return nil, errBusy
	}
	if err != nil {
		return nil, api.BadRequest("the body did not arrive whole; send it again")
	}
	return body, nil
}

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
