package models_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/outbound/models"
	"github.com/turngate/turngate/responder"
)

func expectPermanent(t *testing.T, k kind, body, says string) {
	t.Helper()
	answer, err := k.answer(t, 200, body)
	if classOf(answer, err) != permanent || !strings.Contains(err.Error(), says) || len(err.Error()) > limits.ErrorText {
		t.Errorf("%.80s: got %s and %v; want %q", body, classOf(answer, err), err, says)
	}
}

func TestAnAgentsSuccessInAnotherShapeFailsAtOnce(t *testing.T) {
	for body, says := range map[string]string{
		`{"output":"sent","n":1}`:        `an object with "output", "n"; send an object like {"text"`,
		`{}`:                             "no fields",
		`{"text":null}`:                  `has no "text"`,
		`{"text":["a"]}`:                 `"text" has a JSON array`,
		`{"text":"a","truncated":"yes"}`: `the field "truncated"`,
		`{"text":"a","buttons":"mine"}`:  `the field "buttons"`,
		`{"text":"a","attachments":[7]}`: `the field "attachments"`,
		`{"text":"a","template":1}`:      `the field "template"`,
		`{"text":"a","attachments":[{"data":"not base64"}]}`: `base64`,
		`{"error":"no mail server"}`:                         "no mail server",
		`[{"text":"a"}]`:                                     "a list",
		`"sent"`:                                             "a string",
		`7`:                                                  "a number",
		`null`:                                               "it is null",
		" \n":                                                "empty",
		"Accepted":                                           `not JSON: "Accepted"`,
		`{"text":"a"} {"text":"b"}`:                          "not JSON",
		`{"` + strings.Repeat("a", 999):                      "not JSON",
		strings.Repeat(" ", 1<<25) + `{}`:                    "is over",
	} {
		expectPermanent(t, agent, body, says)
	}
}

func TestOnlyAnAgentsStreamThatFailsIsTriedAgain(t *testing.T) {
	const delta = `{"delta":"a"}` + "\n"
	secondCall := responder.Turn{Pending: hello.Pending, Attempt: 2}
	for end, want := range map[string]class{
		`{"text":"a"}`: whole, "": permanent, `{"output":"a"}`: permanent, "done": permanent, `{"error":"lost"}`: retried, "abort": retried,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/x-ndjson")
			_, _ = io.WriteString(w, delta+end)
			if _ = http.NewResponseController(w).Flush(); end == "abort" {
				panic(http.ErrAbortHandler)
			}
		}))
		model := agent(models.Provider{Client: server.Client(), URL: &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}})
		if got := classOf(model.Answer(t.Context(), secondCall)); got != want {
			t.Errorf("after %q: got %s, want %s", end, got, want)
		}
		server.Close()
	}
}

func TestAnotherAPIsAnswerFailsAtOnce(t *testing.T) {
	expectPermanent(t, openAI, blocks("45", "end_turn"), `no "choices": it is an object with "content"`)
	expectPermanent(t, anthropic, says("45", "stop"), "TURNGATE_MODEL_KIND")
	for _, k := range []kind{openAI, anthropic} {
		expectPermanent(t, k, `[{"generated_text":"45"}]`, "array")
		for _, hollow := range []string{"", "<html>", `{"choi`, `{}`, `{"id":"1","usage":{}}`, `{"choices":null,"content":null,"provider":"a"}`} {
			if got := classOf(k.answer(t, 200, hollow)); got != retried {
				t.Errorf("%s: got %s", hollow, got)
			}
		}
	}
}

func committingAgent(p models.Provider) responder.Model {
	return models.HTTPAgent{Provider: p, ParseCommit: api.ParseCommit}
}

func TestEffectsThatCannotBeReadFailTheTurn(t *testing.T) {
	const writes = `"writes":[{"op":"create","path":"a","content":"b"}]`
	for fields, says := range map[string]string{
		`"effects":"{\"state\":1}"`:                        "a string",
		`"effects":[{"state":1}]`:                          "a list",
		`"effects":true`:                                   "is true",
		`"effects":{` + writes + `}`:                       `no field "writes"`,
		`"effects":{"comit":{` + writes + `}}`:             `no field "comit"`,
		`"effects":{"state":1,"State":2}`:                  "twice",
		`"effects":{"state":1},"effects":{}`:               "twice",
		`"effects":{"pause":{"fro":"2h"}}`:                 `no field "fro"`,
		`"effects":{"pause":"2h"}`:                         `"pause" is a string`,
		`"effects":{"wake":{"after":"1h","notes":"a"}}`:    `no field "notes"`,
		`"effects":{"commit":{}}`:                          "no fields",
		`"effects":{"commit":{"agent":"a"}}`:               `"writes" or`,
		`"effects":{"commit":[{"op":"create"}]}`:           "a list",
		`"effects":{"commit":"{\"writes\":[]}"}`:           "a string",
		`"effects":{"commit":{"writes":{"op":"create"}}}`:  "a list belongs",
		`"effects":{"commit":{"writes":[null]}}`:           `"op"`,
		`"effects":{"commit":{"writes":[{"contnet":""}]}}`: "contnet",
		`"commit":{` + writes + `}`:                        `"commit" beside`,
		writes:                                             `"writes" beside`,
		`"state":{"party":4}`:                              `"state" beside`,
		`"pause":true`:                                     `"pause" beside`,
		`"wake":"24h"`:                                     `"wake" beside`,
		`"effect":{"state":1}`:                             `"effect" beside`,
		`"sideEffects":"{\"pause\":{}}"`:                   `"sideEffects" beside`,
	} {
		expectPermanent(t, committingAgent, `{"text":"Booked.",`+fields+`}`, says)
	}
}

func TestAnAgentMayHaveFieldsOfItsOwn(t *testing.T) {
	for _, fields := range []string{
		`"state":"done","commit":"3f2a","pause":false,"wake":null,"debug":{"state":{}},"side_effects":["mail"]`,
		`"effects":null`,
		`"effects":{"commit":{"writes":[]},"state":{"any":{"name":1}},"pause":null,"wake":null}`,
		`"Effects" : { "Pause" : { } }`,
	} {
		expectText(t, committingAgent, `{"text":"45",`+fields+`}`, "45")
	}
}

func TestASpendLimitIsNoFaultOfThePrompt(t *testing.T) {
	for provider, c := range map[string]struct {
		status int
		body   string
	}{
		"anthropic":           {400, problem("You have reached your specified API usage limits.", "")},
		"anthropic workspace": {400, problem("You have reached your specified workspace API usage limits.", "")},
		"openai":              {400, problem("No more.", "billing_hard_limit_reached")},
		"groq":                {400, problem("No more.", "blocked_api_access")},
		"litellm":             {400, problem("Budget has been exceeded! Max budget: 5", "400")},
		"alibaba":             {400, problem("Access denied.", "Arrearage")},
		"xai":                 {429, `"The team has reached its monthly spending limit."`},
		"gemini":              {429, problem("The account has exceeded its monthly spending cap.", "")},
	} {
		for _, k := range []kind{openAI, anthropic} {
			calls := 0
			model := k.behind(func(string) (int, string) {
				calls++
				return c.status, c.body
			})
			if got := classOf(model.Answer(t.Context(), hello)); got != permanent || calls != 1 {
				t.Errorf("%s: got %s after %d calls", provider, got, calls)
			}
		}
	}
}
