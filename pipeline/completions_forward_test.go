package pipeline_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

const (
	withTools = `"tools": [{"type": "function", "function": {"name": "book"}}],`
	toolCall  = `{"id": "c1", "type": "function", "function": {"name": "book", "arguments": "{}"}}`
	callsBook = `{"model": "gpt-1-0613", "choices": [{"message": {"role": "assistant", "content": null, "tool_calls": [` + toolCall + `]}, "finish_reason": "tool_calls"}]}`
	saysDone  = `{"choices": [{"message": {"role": "assistant", "content": "done"}, "finish_reason": "stop"}]}`
)

// endpoint is a chat model's server, whose answers a test writes.
type endpoint chan endpointCall

type endpointCall struct {
	body      string
	responses chan<- string
}

// frontOf returns the settings of a bot in front of a new endpoint. A response that has an error is sent as a 400.
func frontOf(t *testing.T, kind string) (pipeline.Config, endpoint) {
	calls := make(endpoint)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		responses := make(chan string, 1)
		select {
		case calls <- endpointCall{body: string(body), responses: responses}:
		case <-r.Context().Done():
		}
		select {
		case response := <-responses:
			if strings.HasPrefix(response, `{"error"`) {
				w.WriteHeader(http.StatusBadRequest)
			}
			_, _ = io.WriteString(w, response)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return pipeline.Config{ModelKind: kind, ModelURL: server.URL, ModelName: "gpt-1", ModelAPIKey: "key", Quiet: atOnce}, calls
}

// await passes over calls until one has exactly these texts as its messages.
func (e endpoint) await(t *testing.T, texts ...string) endpointCall {
	t.Helper()
	for {
		c := testkit.Receive(t, e)
		var request struct{ Messages []struct{ Content string } }
		testkit.OK(t, json.Unmarshal([]byte(c.body), &request))
		var got []string
		for _, m := range request.Messages {
			got = append(got, m.Content)
		}
		if reflect.DeepEqual(got, texts) {
			return c
		}
		t.Logf("passed over a call with %.80q", got)
	}
}

func (c endpointCall) expectBody(t *testing.T, want string) {
	t.Helper()
	var gotJSON, wantJSON any
	testkit.OK(t, json.Unmarshal([]byte(c.body), &gotJSON))
	testkit.OK(t, json.Unmarshal([]byte(want), &wantJSON))
	if !reflect.DeepEqual(gotJSON, wantJSON) {
		t.Errorf("the model got %s\nwant %s", c.body, want)
	}
}

func TestARequestReachesTheModelAsItIs(t *testing.T) {
	t.Parallel()
	config, model := frontOf(t, "openai")
	config.Quiet, config.MaxWait, config.ModelMaxTokens = new(time.Minute), time.Minute, 50
	bot := start(t, config)
	bot.request("GET", "/v1/models", "").expect(t, 200, `"data":[{"id":"gpt-1","object":"model"`)

	// Neither the results of tools nor a request with no conversation waits for the window.
	fields := withTools + `"temperature": 0, "response_format": {"type": "json_object"}, "user": "ann", "messages": [{"role": "user", "content": "book"},
		{"role": "assistant", "content": null, "tool_calls": [` + toolCall + `]}, {"role": "tool", "tool_call_id": "c1", "content": "full"}]}`
	responses := bot.begin(completionsPath, `{"model": "any", "stream": true, `+fields)
	c := testkit.Receive(t, model)
	c.expectBody(t, `{"model": "gpt-1", "max_tokens": 50, `+fields)
	c.responses <- callsBook
	testkit.Receive(t, responses).expect(t, 200, `"model":"gpt-1-0613"`).expect(t, 200, `"id":"c1","index":0`).expect(t, 200, `"finish_reason":"tool_calls"`)

	fields = `"max_completion_tokens": 9, "messages": [{"role": "user", "content": "hi"}]}`
	responses = bot.begin(completionsPath, "{"+fields)
	c = testkit.Receive(t, model)
	c.expectBody(t, `{"model": "gpt-1", `+fields)
	c.responses <- `{"error": {"message": "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000.", "code": "context_length_exceeded"}}`
	testkit.Receive(t, responses).expect(t, 400, `"code":"context_length_exceeded"`)
}

func TestNoToolCallIsHandedOverForARequestThatWasTakenBack(t *testing.T) {
	t.Parallel()
	config, model := frontOf(t, "openai")
	config.MaxDiscards = new(1)
	bot := start(t, config)
	var said []string
	var overtaken []<-chan response
	for _, text := range []string{"for 2", "no, for 3", "no, for 4"} {
		said = append(said, text)
		overtaken = append(overtaken, bot.beginStored(completionsPath, completionOf(withTools, "user: "+text)))
		model.await(t, said...)
	}
	last := bot.beginStored(completionsPath, completionOf(withTools, "user: no, for 5"))
	model.await(t, append(said, "no, for 5")...).responses <- callsBook
	testkit.Receive(t, last).expect(t, 200, `"tool_calls":[`).expect(t, 200, `"result":"replied"`)
	for _, responses := range overtaken {
		testkit.Receive(t, responses).expect(t, 200, `"content":""},"finish_reason":"stop"`)
	}
}

func TestAMessageByAnotherRouteTakesARequestBack(t *testing.T) {
	t.Parallel()
	config, model := frontOf(t, "openai")
	bot := start(t, config)
	responses := bot.begin(completionsPath, completionOf(withTools, "user: for 2"))
	stale := model.await(t, "for 2")
	bot.Say("ann", "no, for 4")
	stale.responses <- callsBook
	testkit.Receive(t, responses).expect(t, 200, `"result":"joined"`)
	model.await(t, "for 2\nno, for 4").responses <- saysDone
	expectReply(t, bot, "ann", "done")
}

func TestARetryGetsNoToolCallThatHasSinceBeenTakenBack(t *testing.T) {
	t.Parallel()
	config, model := frontOf(t, "openai")
	bot := start(t, config)
	for _, text := range []string{"for 2", "for 4"} {
		responses := bot.begin(completionsPath, completionOf(withTools, "user: "+text))
		model.await(t, text).responses <- callsBook
		testkit.Receive(t, responses).expect(t, 200, `"tool_calls":[`)
	}
	bot.request("POST", completionsPath, completionOf(withTools, "user: for 2"), retryCount, "1").expect(t, 200, `"result":"joined"`)
	bot.request("POST", completionsPath, completionOf(withTools, "user: for 4"), retryCount, "1").expect(t, 200, `"tool_calls":[`)
}

func TestAnErrandInTheMiddleOfABurstIsAnsweredByItself(t *testing.T) {
	t.Parallel()
	config, model := frontOf(t, "openai")
	bot := start(t, config)
	header := []string{"Turngate-Conversation", "ann"}
	first := bot.begin(completionsPath, completionOf(withTools, "user: for 2"))
	model.await(t, "for 2")
	title := bot.beginStored(completionsPath, `{"user": "account", "messages": [{"role": "user", "content": "a title"}]}`, header...)
	second := bot.beginStored(completionsPath, completionOf(withTools, "user: no, for 4"))
	testkit.Receive(t, first).expect(t, 200, `"result":"joined"`)
	errand := model.await(t, "a title")
	other := bot.beginStored(completionsPath, completionOf("", "user: hi", "assistant: hello", "user: a poem")) // It discards no draft.
	errand.responses <- saysDone
	testkit.Receive(t, title).expect(t, 200, `"content":"done"`)
	model.await(t, "for 2", "no, for 4").responses <- callsBook
	testkit.Receive(t, second).expect(t, 200, `"tool_calls":[`)
	model.await(t, "hi", "hello", "a poem").responses <- saysDone
	testkit.Receive(t, other).expect(t, 200, `"content":"done"`)
}

func TestAQuestionWhoseCallerHasLeftIsInNoPrompt(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model})
		askAndLeave := func(text string) {
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			defer cancel()
			body := strings.NewReader(completionOf("", "user: "+text))
			bot.Handler().ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, "POST", "http://localhost"+completionsPath, body))
			time.Sleep(10 * time.Millisecond)
		}
		askAndLeave("to Paris")
		edited := bot.begin(completionsPath, completionOf("", "user: to Lisbon"))
		model.next(t, "to Lisbon").answer("Lisbon")
		testkit.Receive(t, edited).expect(t, 200, `"content":"Lisbon"`)

		// A turn with no caller calls no model, and a retry that comes after it is answered all the same.
		askAndLeave("to Rome")
		time.Sleep(30 * time.Second)
		retry := bot.begin(completionsPath, completionOf("", "user: to Rome"), retryCount, "1")
		model.next(t, "to Rome").answer("Rome")
		testkit.Receive(t, retry).expect(t, 200, `"content":"Rome"`)
		bot.expectStored("to Paris", "to Lisbon", "to Rome", "to Rome")
	})
}

func TestALargeRequestIsPassedOnAndNotStored(t *testing.T) {
	t.Parallel()
	config, model := frontOf(t, "openai")
	bot := start(t, config)
	long := strings.Repeat("x", limits.NATSPayload+1)
	responses := bot.begin(completionsPath, completionOf("", "user: "+long, "assistant: ok", "user: hi"))
	model.await(t, long, "ok", "hi").responses <- saysDone
	testkit.Receive(t, responses).expect(t, 200, `"content":"done"`)
	if size := must(bot.js.Stream(t.Context(), "TURNGATE_CHAT")).CachedInfo().State.Bytes; size > 8<<10 {
		t.Errorf("the log has %d bytes", size)
	}
}

func TestAStopOrAPauseEndsARequestWithNoToolCall(t *testing.T) {
	t.Parallel()
	config, model := frontOf(t, "openai")
	bot := start(t, config)
	for _, c := range []struct{ control, result string }{{"stop", "stopped"}, {"pause", "taken_over"}} {
		responses := bot.begin(completionsPath, completionOf(withTools, "user: book"))
		call := model.await(t, "book")
		bot.request("POST", "/v1/conversations/ann/"+c.control, "").expect(t, 202, "")
		call.responses <- callsBook
		testkit.Receive(t, responses).expect(t, 200, `"content":""`).expect(t, 200, c.result)
	}
}

func TestAnAnthropicModelGetsTheParametersThatItHas(t *testing.T) {
	t.Parallel()
	config, model := frontOf(t, "anthropic")
	bot := start(t, config)
	bot.request("POST", completionsPath, completionOf(withTools, "user: hi")).expect(t, 400, `an Anthropic model cannot be given \"tools\"`)
	responses := bot.begin(completionsPath, completionOf(`"temperature": 0, "stop": "END", "max_completion_tokens": 9, "n": 1,`, "system: Be brief.", "user: hi"))
	c := testkit.Receive(t, model)
	c.expectBody(t, `{"model": "gpt-1", "stream": true, "system": "Be brief.", "messages": [{"role": "user", "content": "hi"}],
		"temperature": 0, "stop_sequences": ["END"], "max_tokens": 9}`)
	c.responses <- `{"content": [{"type": "text", "text": "hello"}], "stop_reason": "end_turn"}`
	testkit.Receive(t, responses).expect(t, 200, `"model":"gpt-1"`).expect(t, 200, `"content":"hello"`)
}
