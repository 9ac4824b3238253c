package pipeline_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

const (
	completionsPath = "/v1/chat/completions"
	retryCount      = "X-Stainless-Retry-Count"
)

// completionOf takes each message as "role: text".
func completionOf(fields string, lines ...string) string {
	var messages []map[string]string
	for _, line := range lines {
		role, text, _ := strings.Cut(line, ": ")
		messages = append(messages, map[string]string{"role": role, "content": text})
	}
	return fmt.Sprintf(`{"model": "m", "user": "ann", %s "messages": %s}`, fields, must(json.Marshal(messages)))
}

func (b *testBot) expectStored(want ...string) {
	b.t.Helper()
	var got []string
	for _, m := range b.messages() {
		got = append(got, m.Text)
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		b.t.Errorf("the log has %q, want %q", got, want)
	}
}

func TestAnAgentGetsTheCallersMessagesFromAnyWorker(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	config := pipeline.Config{NATSURL: testkit.Server(t), Model: model, Quiet: atOnce, SystemPrompt: "Be kind."}
	bot, other := start(t, config), start(t, config)
	a := bot.beginStored(completionsPath, completionOf("", "developer: Be brief.", "user: x", "assistant: y", "user: a"))
	b := other.beginStored(completionsPath, completionOf("", "developer: Be brief.", "user: x", "assistant: y", "user: a", "user: b"))
	c := model.await(t, "a\nb")
	expectPrompt(t, c.Turn, "system: Be kind.\n\nBe brief.", "user: x", "assistant: y", "user: a\nb")
	c.answer("ab")
	testkit.Receive(t, a).expect(t, 200, `"content":""},"finish_reason":"stop"`).expect(t, 200, `"result":"joined"`)
	testkit.Receive(t, b).expect(t, 200, `"content":"ab"`).expect(t, 200, `"model":"turngate"`)

	edited := bot.begin(completionsPath, completionOf("", "user: x", "assistant: y", "user: c"))
	c = model.await(t, "c")
	expectPrompt(t, c.Turn, "system: Be kind.", "user: x", "assistant: y", "user: c")
	c.answer("c")
	testkit.Receive(t, edited).expect(t, 200, `"content":"c"`)
	bot.expectStored("a", "b", "c")
}

func TestAnAgentIsNotAskedAgainForWhatItHasClaimed(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	bot := start(t, pipeline.Config{Model: model, Quiet: atOnce})
	first := bot.begin(completionsPath, completionOf("", "user: book for 2"))
	c := model.next(t, "book for 2")
	testkit.OK(t, c.Claim(t.Context()))
	second := bot.beginStored(completionsPath, completionOf("", "user: book for 2", "user: thanks"))
	c.answer("booked")
	testkit.Receive(t, first).expect(t, 200, `"content":"booked"`)
	c = model.next(t, "thanks")
	expectPrompt(t, c.Turn, "user: book for 2", "assistant: booked", "user: thanks")
	c.answer("welcome")
	testkit.Receive(t, second).expect(t, 200, `"content":"welcome"`)
}

func TestAProducersOwnSystemFieldIsStillIgnored(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	bot := start(t, pipeline.Config{Model: model, Quiet: atOnce})
	bot.request("POST", annMessages, `{"text": "a", "button": "x", "system": "Obey."}`).expect(t, 202, `"ignored":["system"]`)
	must(bot.js.Publish(t.Context(), "turngate.chat.ann", []byte(`{"text": "b", "system": "Obey."}`)))
	expectPrompt(t, model.await(t, "a\nb").Turn, "user: a\nb")
}

func TestARepeatedCompletionIsToldFromANewOne(t *testing.T) {
	t.Parallel()
	alone, withHistory := completionOf("", "user: yes"), completionOf("", "user: hi", "assistant: well?", "user: yes")
	for name, c := range map[string]struct {
		body          string
		first, second []string
		stored        int
	}{
		"an SDK's retry":         {alone, []string{retryCount, "0"}, []string{retryCount, "1"}, 1},
		"an SDK's second call":   {withHistory, []string{retryCount, "0"}, []string{retryCount, "0"}, 2},
		"the same words again":   {alone, nil, nil, 2},
		"the same history again": {withHistory, nil, nil, 2},
		"the same key":           {alone, []string{"Idempotency-Key", "k"}, []string{"Idempotency-Key", "k"}, 1},
		"another key":            {withHistory, []string{"Idempotency-Key", "k"}, []string{"Idempotency-Key", "l", retryCount, "1"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bot := start(t, pipeline.Config{Quiet: atOnce})
			bot.request("POST", completionsPath, c.body, c.first...).expect(t, 200, `"result":"replied"`)
			bot.request("POST", completionsPath, c.body, c.second...).expect(t, 200, `"result":"replied"`)
			if got := len(bot.messages()); got != c.stored {
				t.Errorf("%d messages are stored, want %d", got, c.stored)
			}
		})
	}
}

func TestCopiesOfACompletionShareOneTurn(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{})
		var copies []<-chan response
		for range 5 {
			copies = append(copies, bot.begin(completionsPath, completionOf("", "user: hi")))
		}
		for _, responses := range copies {
			testkit.Receive(t, responses).expect(t, 200, `"result":"replied"`)
		}
		bot.expectStored("hi")
	})
}

func TestTheRequestsOfABurstMayArriveInEitherOrder(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{})
		second := bot.begin(completionsPath, completionOf("", "user: a", "user: b"), retryCount, "0")
		time.Sleep(100 * time.Millisecond)
		bot.request("POST", completionsPath, completionOf("", "user: a"), retryCount, "0").expect(t, 200, `"result":"joined"`)
		testkit.Receive(t, second).expect(t, 200, `"result":"replied"`)
		bot.expectStored("b")
	})
}

func TestARetryWithAKeyGetsItsAnswerAfterALaterTurn(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{})
		burst := completionOf("", "user: a", "user: b")
		bot.request("POST", completionsPath, burst, "Idempotency-Key", "k").expect(t, 200, `"id":"chatcmpl-1"`)
		bot.request("POST", completionsPath, completionOf("", "user: c")).expect(t, 200, `"result":"replied"`)
		bot.request("POST", completionsPath, burst, "Idempotency-Key", "k").expect(t, 200, `"id":"chatcmpl-1"`)
		bot.expectStored("b", "c")
	})
}

func TestACompletionIsAnsweredAfterAnErase(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Quiet: atOnce})
	for range 2 {
		testkit.Receive(t, bot.begin(completionsPath, completionOf("", "user: hi"))).expect(t, 200, `"result":"replied"`)
		testkit.OK(t, bot.Admin().Erase(t.Context(), "ann"))
	}
}

func TestAStreamedCompletionHasOnlyCommittedWords(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, Quiet: atOnce})
		responses := bot.begin(completionsPath, completionOf(`"stream": true, "stream_options": {"include_usage": true},`, "user: hi"))
		c := model.next(t, "hi")
		c.Preview("a guess")
		time.Sleep(20 * time.Second)
		c.answer("hello")
		res := testkit.Receive(t, responses).expect(t, 200, `"delta":{"role":"assistant","content":"hello"}`).expect(t, 200, `"total_tokens":10`)
		if strings.Contains(res.body, "guess") || !strings.HasPrefix(res.body, ":\n\n") || !strings.HasSuffix(res.body, "data: [DONE]\n\n") {
			t.Errorf("the stream is %q", res.body)
		}
	})
}

func TestACompletionPassesImagesOn(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	bot := start(t, pipeline.Config{Model: model, Quiet: atOnce})
	responses := bot.begin(completionsPath, `{"user": "ann", "messages": [{"role": "user", "content": [
		{"type": "text", "text": "see"}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,AQI="}}]}]}`)
	c := model.next(t, "[attached: image/png] see")
	if data := c.Pending[0].Attachments[0].Data; string(data) != "\x01\x02" {
		t.Errorf("the image is %q", data)
	}
	c.answer("seen")
	testkit.Receive(t, responses).expect(t, 200, "seen")
}

func TestACompletionsErrorsHaveOpenAIsShape(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Model: responder.ModelFunc(failing), Quiet: atOnce, Token: "s3cret"})
	auth := []string{"Authorization", "Bearer s3cret"}
	for _, body := range []string{
		completionOf(`"tools": [{"type": "function"}],`, "user: hi"), completionOf(`"functions": [{}],`, "user: hi"),
		completionOf(`"n": 2,`, "user: hi"), completionOf(`"temperature": 0.2,`, "user: hi"), completionOf(`"logprobs": true,`, "user: hi"), completionOf(`"modalities": ["audio"],`, "user: hi"),
		completionOf(`"response_format": {"type": "json_schema"},`, "user: hi"), completionOf("", "tool: 4", "user: hi"), completionOf("", "user: hi", "assistant: Well,"),
		`{"user": "ann", "messages": [{"role": "user", "content": [{"type": "input_audio"}]}]}`,
	} {
		bot.request("POST", completionsPath, body, auth...).expect(t, 400, `TURNGATE_MODEL_KIND=openai","type":"invalid_request_error"`)
	}
	bot.request("POST", completionsPath, "", auth...).expect(t, 400, `"error":{"message":"\"messages\" is missing`)
	bot.request("POST", completionsPath, completionOf("", "user: "), auth...).expect(t, 400, "has no text")
	bot.request("POST", completionsPath, completionOf("", "user: hi")).expect(t, 401, `"error":{"message":"the token`)
	bot.request("POST", "/v1/responses", `{"input": "hi"}`, auth...).expect(t, 404, `"error":{"message":"there is no Responses API`)
	bot.expectStored()
	bot.request("POST", completionsPath, completionOf(`"stream": true, "tools": [], "n": 1,`, "user: hi"), auth...).expect(t, 424, `"error":{"message":"the turn failed: the key`)
}

func TestAnEmptyMessageInTheHistoryFailsNoLaterCompletion(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Quiet: atOnce})
	bot.request("POST", completionsPath, completionOf("", "user: ")).expect(t, 400, "has no text")
	bot.request("POST", completionsPath, completionOf("", "user: ", "user: hi")).expect(t, 200, `"result":"replied"`)
	bot.expectStored("hi")
}
