package httpapi

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/jsontext"
)

func refuse(w http.ResponseWriter, p *api.Problem) {
	body, _ := jsontext.Marshal(p) // It has only text and numbers.
	writeProblem(w, p.Status, body)
}

func writeProblem(w http.ResponseWriter, status int, body []byte) {
	if status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	writeAnswer(w, status, problemType, body)
}

func answerWith[Answer any](w http.ResponseWriter, status int, answer Answer) error {
	body, err := jsontext.Marshal(answer)
	if err == nil {
		writeAnswer(w, status, jsonType, body)
	}
	return err
}

func writeJSON(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // The client has gone.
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
		return nil, api.NewProblem(http.StatusBadRequest, "the body did not arrive whole; send it again")
	}
	return body, nil
}
