package models_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"testing"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/pipeline/internal/outbound/models"
	"github.com/turngate/turngate/responder"
)

// endpoint answers a request in memory, so that a case needs no server.
type endpoint func(request string) (status int, body string)

func (e endpoint) RoundTrip(r *http.Request) (*http.Response, error) {
	request, err := io.ReadAll(r.Body)
	status, body := e(string(request))
	recorder := httptest.NewRecorder()
	recorder.WriteHeader(status)
	_, _ = recorder.WriteString(body)
	return recorder.Result(), err
}

// kind makes a model of a provider.
type kind func(models.Provider) responder.Model

func openAI(p models.Provider) responder.Model    { return &models.OpenAI{Provider: p} }
func anthropic(p models.Provider) responder.Model { return &models.Anthropic{Provider: p} }
func agent(p models.Provider) responder.Model     { return models.HTTPAgent{Provider: p} }

// behind returns a model that asks e for at most 1000 tokens.
func (k kind) behind(e endpoint) responder.Model {
	return k(models.Provider{Client: &http.Client{Transport: e}, URL: &url.URL{Scheme: "http", Host: "model.invalid"}, Key: "sk-secret", MaxTokens: 1000})
}

var hello = responder.Turn{Pending: []responder.Message{{Role: responder.User, Text: "hello"}}}

func (k kind) answer(t *testing.T, status int, body string) (responder.Answer, error) {
	return k.behind(func(string) (int, string) { return status, body }).Answer(t.Context(), hello)
}

// class is what the responder makes of a call.
type class string

const (
	whole     class = "whole"
	truncated class = "truncated"
	retried   class = "retried"
	permanent class = "permanent"
	tooLong         = class(journal.TooLong)
	rejected        = class(journal.Rejected)
	unusable        = class(journal.Unusable)
	limited         = class(journal.Limited)
)

func classOf(answer responder.Answer, err error) class {
	caused, hasCause := errors.AsType[*journal.CallError](err)
	switch {
	case err == nil && answer.Truncated:
		return truncated
	case err == nil:
		return whole
	case reflect.DeepEqual(err, responder.Permanent(errors.Unwrap(err))):
		return permanent
	case hasCause:
		return class(caused.Cause)
	}
	return retried
}
