package models_test

import (
	"strings"
	"testing"

	"github.com/turngate/turngate/pipeline/internal/outbound/models"
	"github.com/turngate/turngate/responder"
)

func TestWrongParamsAreRefusedWithTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		`null`: "not a JSON object", `[]`: "not a JSON object", `{temperature: 1}`: "not a JSON object", `{} {}`: "not a JSON object",
		`{"Model":"x"}`: "TURNGATE_MODEL_NAME", `{"stream":false}`: "turngate decides", `{"tools":[]}`: "no tools",
		`{"max_tokens":"9"}`: "whole number", `{"max_tokens":9,"max_completion_tokens":9}`: "second limit", `{"a":1,"a":2}`: "more than once",
	} {
		if _, err := models.ParseParams(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestARefusedParameterFailsAtOnceAndNamesTheSetting(t *testing.T) {
	for _, k := range []kind{openAI, anthropic} {
		calls := 0
		tuned := kind(func(p models.Provider) responder.Model {
			p.Params, _ = models.ParseParams(`{"top_k": 4}`)
			return k(p)
		})
		answer, err := tuned.behind(func(string) (int, string) {
			calls++
			return 400, `{"error":{"message":"Unknown parameter: 'top_k'."}}`
		}).Answer(t.Context(), hello)
		if calls != 1 || classOf(answer, err) != permanent || !strings.Contains(err.Error(), "TURNGATE_MODEL_PARAMS") {
			t.Errorf("after %d calls: %v", calls, err)
		}
	}
}
