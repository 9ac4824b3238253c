package models_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/turngate/turngate/responder"
)

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func TestStreams(t *testing.T) {
	const (
		hel, lo  = `{"choices":[{"delta":{"content":"Hel"},"finish_reason":null}],"usage":null}`, `{"choices":[{"delta":{"content":"lo"}}]}`
		stop     = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
		counted  = `{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":3}}`
		begins   = `{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_read_input_tokens":2,"output_tokens":1}}}`
		thinks   = `{"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"secret"}}`
		says     = `{"type":"content_block_delta","delta":{"type":"text_delta","text":"Hello"}}`
		ends     = `{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":3}}`
		finishes = `{"type":"message_stop"}`
	)
	for name, c := range map[string]struct {
		kind  kind
		body  string
		class class
		want  string
	}{
		"openai":                {openAI, sse(`{"choices":[]}`, hel, lo, stop, counted, "[DONE]"), whole, "Hello &{7 3 0 false}"},
		"comments, CRLF, mark":  {openAI, "\uFEFF: PROCESSING\r\n\r\ndata:" + hel + "\r\n\r\ndata:" + stop + "\r\n\r\n", whole, "Hel &{0 1 0 true}"},
		"a reasoning field":     {openAI, sse(`{"choices":[{"delta":{"reasoning_content":"secret"}}]}`, lo, "[DONE]"), whole, "lo &{0 2 0 true}"},
		"a limit":               {openAI, sse(hel, `{"choices":[{"finish_reason":"length"}]}`, "[DONE]"), truncated, "Hel &{0 1 0 true}"},
		"a tool":                {openAI, sse(hel, `{"choices":[{"delta":{"tool_calls":[{}]}}]}`, stop), unusable, " &{0 1 0 true}"},
		"no end":                {openAI, sse(hel, lo), retried, " &{0 2 0 true}"},
		"half a line":           {openAI, sse(hel) + `data: {"choi`, retried, " &{0 1 0 true}"},
		"an error":              {openAI, sse(hel, `{"error":{"code":429,"message":"slow"}}`, "[DONE]"), limited, " &{0 1 0 true}"},
		"llama.cpp's error":     {openAI, `error: {"code":400,"type":"exceed_context_size_error"}` + "\n\n" + sse("[DONE]"), tooLong, " <nil>"},
		"a named error":         {openAI, sse(hel) + "event: error\n" + sse(`{"code":429,"message":"slow"}`, "[DONE]"), limited, " &{0 1 0 true}"},
		"an error in words":     {openAI, sse(hel) + "error: overloaded\n\n", limited, " &{0 1 0 true}"},
		"a ping":                {openAI, sse(hel) + "event: ping\r\ndata: 2026-01-31 09:00:00\r\n\r\n" + sse(lo, stop), whole, "Hello &{0 2 0 true}"},
		"the whole again":       {openAI, sse(hel, lo, `{"choices":[{"message":{"content":"Hello"},"finish_reason":"stop"}]}`), whole, "Hello &{0 2 0 true}"},
		"data on several lines": {openAI, sse(hel) + "data: {\r\nid: 2\r\ndata:  " + lo[1:] + "\r\n\r\n" + sse(stop), whole, "Hello &{0 2 0 true}"},
		"an error on several":   {openAI, sse(hel) + "data: {\"error\":{\"code\":429}\ndata: }\n\n", limited, " &{0 1 0 true}"},
		"plain JSON":            {openAI, "\n{\n" + `"choices":[{"message":{"content":"data: 1"}}]` + "\n}", whole, "data: 1 <nil>"},
		"anthropic":             {anthropic, "event: message_start\n" + sse(begins, `{"type":"ping"}`, thinks, says, ends, finishes), whole, "Hello &{7 3 2 false}"},
		"anthropic, no end":     {anthropic, sse(begins, says), retried, " &{7 2 2 true}"},
		"anthropic, an error":   {anthropic, sse(begins, says, `{"type":"error","error":{"type":"overloaded_error"}}`), limited, " &{7 2 2 true}"},
	} {
		answer, err := c.kind.answer(t, 200, c.body)
		if got := fmt.Sprint(answer.Text, " ", answer.Usage); classOf(answer, err) != c.class || got != c.want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAnEndpointThatWillNotStreamIsAskedOnlyOnce(t *testing.T) {
	for field, refusal := range map[string]string{
		`"stream_options"`: `{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}`,
		`"stream"`:         `{"error":{"message":"Your organization must be verified.","param":"stream","code":"unsupported_value"}}`,
	} {
		var requests []string
		model := kind(openAI).behind(func(request string) (int, string) {
			if requests = append(requests, request); strings.Contains(request, field) {
				return 400, refusal
			}
			return 200, `{"choices":[{"message":{"content":"ok"}}]}`
		})
		for range 2 {
			if answer, err := model.Answer(t.Context(), hello); err != nil || !reflect.DeepEqual(answer, responder.Answer{Text: "ok"}) {
				t.Errorf("without %s: got %+v, %v", field, answer, err)
			}
		}
		if len(requests) != 3 || strings.Contains(requests[2], `"stream"`) == (field == `"stream"`) {
			t.Errorf("without %s: sent %q", field, requests)
		}
	}
}

func TestAnEndpointMayRefuseAStreamInItsOwnWay(t *testing.T) {
	refusals := map[int]string{400: "", 422: `{"message":"Extra inputs are not permitted"}`, 500: `{"error":"Streaming is not supported"}`}
	for name, k := range map[string]kind{"openai": openAI, "anthropic": anthropic} {
		for status, refusal := range refusals {
			model := k.behind(func(request string) (int, string) {
				if strings.Contains(request, `"stream"`) {
					return status, refusal
				}
				return 200, `{"choices":[{"message":{"content":"ok"}}],"content":"ok"}`
			})
			if answer, err := model.Answer(t.Context(), hello); err != nil || answer.Text != "ok" {
				t.Errorf("%s, after a %d: got %+v, %v", name, status, answer, err)
			}
		}
	}
}

func TestAnEndpointThatHasStreamedIsNotSuspectedOfRefusingTo(t *testing.T) {
	const says = `{"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}],"type":"content_block_delta","delta":{"type":"text_delta","text":"ok"}}`
	for name, k := range map[string]kind{"openai": openAI, "anthropic": anthropic} {
		requests := 0
		model := k.behind(func(string) (int, string) {
			if requests++; requests > 1 {
				return 400, ""
			}
			return 200, sse(says, `{"type":"message_stop"}`)
		})
		first, second := classOf(model.Answer(t.Context(), hello)), classOf(model.Answer(t.Context(), hello))
		if first != whole || second != rejected || requests != 2 {
			t.Errorf("%s: got %s and %s in %d requests", name, first, second, requests)
		}
	}
}

func TestAnErrorAfterTheFirstWordsIsNoRefusalToStream(t *testing.T) {
	const words = `{"choices":[{"delta":{"content":"Hel"}}],"delta":{"text":"Hel"}}`
	for name, k := range map[string]kind{"openai": openAI, "anthropic": anthropic} {
		var requests []string
		model := k.behind(func(request string) (int, string) {
			requests = append(requests, request)
			return 200, sse(words, `{"error":{"code":400,"message":"the stream was cut"}}`)
		})
		if _, err := model.Answer(t.Context(), hello); err == nil || len(requests) != 1 {
			t.Errorf("%s: got %v after %q", name, err, requests)
		}
	}
}
