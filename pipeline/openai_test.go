package pipeline_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func TestOpenAIAnswers(t *testing.T) {
	t.Parallel()
	const usage = `"usage":{"prompt_tokens":7,"completion_tokens":3}`
	cases := map[string]struct {
		status     int
		body       string
		result     journal.Result
		calls      int
		textOrWhy  string
		inputTotal int
	}{
		"good":       {200, `{"choices":[{"message":{"content":"hello"}}],` + usage + `}`, journal.Replied, 1, "hello", 7},
		"refusal":    {200, `{"choices":[{"message":{"content":null,"refusal":"I cannot"}}]}`, journal.Replied, 1, "I cannot", 0},
		"empty":      {200, `{"choices":[{"message":{"content":null},"finish_reason":"stop"}]}`, journal.Silent, 1, "", 0},
		"cut":        {200, `{"choices":[{"message":{"content":""},"finish_reason":"length"}],` + usage + `}`, journal.Failed, 1, "length", 7},
		"garbage":    {200, `<html>`, journal.Failed, 2, "not a chat completion", 0},
		"choiceless": {200, `{` + usage + `}`, journal.Failed, 2, "no message", 14},
		"key":        {401, `{"error":{"message":"sk-secret is wrong"}}`, journal.Failed, 1, "TURNGATE_MODEL_API_KEY): [key] is wrong", 0},
		"request":    {400, `{"error":"too long"}`, journal.Failed, 1, "too long", 0},
		"credit":     {429, `{"error":{"message":"pay","type":"insufficient_quota"}}`, journal.Failed, 1, "pay", 0},
		"throttled":  {429, `{"error":{"message":"slow down"}}`, journal.Failed, 2, "slow down", 0},
		"down":       {503, "try\r\nlater", journal.Failed, 2, "try later", 0},
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var got struct {
			Model    string
			Messages []struct{ Role, Content string }
		}
		err := json.NewDecoder(r.Body).Decode(&got)
		if err != nil || r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer sk-secret" || got.Model != "m" || got.Messages[0].Role != "system" {
			t.Errorf("the request to %s is %+v (%v)", r.URL, got, err)
			return
		}
		c := cases[got.Messages[1].Content]
		if c.status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		w.WriteHeader(c.status)
		_, _ = io.WriteString(w, c.body)
	}))
	defer api.Close()
	bot := pipelinetest.Start(t, pipeline.Config{
		ModelKind: "openai", ModelURL: api.URL + "/v1/", ModelName: "m", ModelAPIKey: "sk-secret", ModelAttempts: 2, SystemPrompt: "s",
	})
	for name := range cases {
		bot.Say(name, name)
	}
	js := testkit.Connect(t, bot.NATSURL())
	for name, want := range cases {
		o := recorded[journal.Outcome](t, js, names.Key(name))[0]
		calls, known := o.Drafts[0].Calls, o.Usage.Plus(&journal.Usage{})
		if o.Result != want.result || len(calls) != want.calls || !strings.Contains(o.Text+o.Error, want.textOrWhy) || known.Input != want.inputTotal || (o.Usage == nil) != (want.inputTotal == 0) {
			t.Errorf("%s: the outcome is %+v", name, o)
		}
		if name == "throttled" && calls[1].Started.Sub(calls[0].Ended) < time.Second {
			t.Errorf("Retry-After was not honoured: %+v", calls)
		}
	}
}
