package models

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/outbound"
	"github.com/turngate/turngate/responder"
)

// Provider is a model or an agent behind HTTP.
type Provider struct {
	Client    *http.Client
	URL       *url.URL
	Name      string
	Key       string // a local server needs none
	MaxTokens int    // 0 leaves it to the model
	TextOnly  bool
}

// post returns the answer to a request, or an error that says whether to try again.
func post[Response, Request any](ctx context.Context, p Provider, to *url.URL, header http.Header, request Request) (response Response, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return response, err
	}
	res, err := outbound.PostJSON(ctx, p.Client, to.String(), header, body)
	if err != nil {
		return response, fmt.Errorf("call the model: %w", err)
	}
	defer res.Body.Close()
	switch body, err = io.ReadAll(io.LimitReader(res.Body, limits.ModelResponse+1)); {
	case err != nil:
		return response, fmt.Errorf("read the model's answer: %w", err)
	case res.StatusCode/100 != 2:
		return response, refusal(res.StatusCode, res.Header, body, p.Key)
	case len(body) > limits.ModelResponse:
		return response, responder.Permanent(fmt.Errorf("the model's answer is over %d bytes; ask it for less", limits.ModelResponse))
	}
	return decode[Response](body)
}

func decode[Response any](body []byte) (response Response, err error) {
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &response); err != nil {
		return response, fmt.Errorf("the model's answer is not the JSON that was expected: %w", journal.DescribeJSONError(err))
	}
	return response, nil
}

func refusal(status int, header http.Header, body []byte, key string) error {
	var problem struct {
		Error struct {
			Message, Type string
			Details       struct {
				Code string `json:"error_code"`
			}
		}
	}
	_ = json.Unmarshal(body, &problem) // Any other shape is quoted whole.
	reason := cmp.Or(problem.Error.Message, string(body))
	if key != "" {
		reason = strings.ReplaceAll(reason, key, "[key]")
	}
	err := fmt.Errorf("the model answered %d%s: %s", status, advice(status), reason)
	// OpenAI and Anthropic also give a 429 to an account that may spend no more.
	if !passing(status) || problem.Error.Type == "insufficient_quota" || problem.Error.Details.Code == "enforced_spend_limit_reached" {
		return responder.Permanent(err)
	}
	return responder.RetryAfter(err, outbound.RetryAfter(header, time.Now()))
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
