package models

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/outbound"
	"github.com/turngate/turngate/responder"
)

// endpoint is a model behind HTTP.
type endpoint struct {
	client *http.Client
	url    string
	key    string
}

// post returns the body of a success, or an error that says whether to try again.
func (e endpoint) post(ctx context.Context, header http.Header, request []byte) ([]byte, error) {
	res, err := outbound.PostJSON(ctx, e.client, e.url, header, request)
	if err != nil {
		return nil, fmt.Errorf("call the model: %w", err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, limits.ModelResponse+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the model's answer: %w", err)
	case res.StatusCode/100 != 2:
		return nil, e.refusal(res, body)
	case len(body) > limits.ModelResponse:
		return nil, responder.Permanent(fmt.Errorf("the model's answer is over %d bytes; ask it for less", limits.ModelResponse))
	}
	return body, nil
}

func (e endpoint) refusal(res *http.Response, body []byte) error {
	var problem struct {
		Error struct{ Message, Type string }
	}
	reason := string(body)
	if json.Unmarshal(body, &problem) == nil && problem.Error.Message != "" {
		reason = problem.Error.Message
	}
	if e.key != "" {
		reason = strings.ReplaceAll(reason, e.key, "[key]")
	}
	err := fmt.Errorf("the model answered %d%s: %s", res.StatusCode, advice(res.StatusCode), reason)
	// An account with no credit also gets a 429.
	if !passing(res.StatusCode) || problem.Error.Type == "insufficient_quota" {
		return responder.Permanent(err)
	}
	return responder.RetryAfter(err, outbound.RetryAfter(res.Header, time.Now()))
}

func passing(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented:
		return false
	}
	return status >= http.StatusInternalServerError
}

func advice(status int) string {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return " (check TURNGATE_MODEL_API_KEY)"
	case status == http.StatusNotFound, status/100 == 3:
		return " (check TURNGATE_MODEL_URL and TURNGATE_MODEL_NAME)"
	}
	return ""
}
