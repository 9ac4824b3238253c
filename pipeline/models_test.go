package pipeline_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// kind is a stand-in for one kind of model: how it is called, and how it answers.
type kind struct {
	name, path, keyHeader string
	answer                func(text string) string
	// request is the JSON for a system text, one earlier turn, and two messages with an image each.
	request string
	own     map[string]modelCase
}

type modelCase struct {
	status int
	body   string
	result journal.Result
	calls  int
	says   string
}

const agentRequest = `"system":"s","history":[{"id":"seq-1","role":"user","text":"hi"},{"id":"*","role":"assistant","text":"ok"}],"pending":[` +
	`{"id":"a","role":"user","text":"this","author":"Ann","attachments":[{"type":"image/png","data":"iVBORw0KGgo=","id":"*"}],"metadata":{"n":12345678901234567890}},` +
	`{"id":"b","role":"user","text":"","attachments":[{"type":"image/jpeg","name":"b.jpg","url":"https://example.com/b","id":"*"}]}],` +
	`"more_pending":false,"text":"Ann: [attached: image/png] this\n[attached: b.jpg]"}`

func agentAnswer(text string) string {
	return fmt.Sprintf(`{"text":%q,"usage":{"input":7,"cached":2,"output":3}}`, text)
}

var kinds = []kind{
	{
		name: "openai", path: "/v1/chat/completions", keyHeader: "Authorization",
		answer: func(text string) string {
			return fmt.Sprintf(`{"choices":[{"message":{"content":%q}}],"usage":{"prompt_tokens":7,"prompt_tokens_details":{"cached_tokens":2},"completion_tokens":3}}`, text)
		},
		request: `{"model":"m","messages":[{"role":"system","content":"s"},{"role":"user","content":"hi"},{"role":"assistant","content":"ok"},{"role":"user","content":[` +
			`{"type":"image_url","image_url":{"url":"data:image/png;base64,iVBORw0KGgo="}},{"type":"text","text":"Ann: [attached: image/png] this"},` +
			`{"type":"image_url","image_url":{"url":"https://example.com/b"}},{"type":"text","text":"[attached: b.jpg]"}]}],"stream":true,"stream_options":{"include_usage":true}}`,
		own: map[string]modelCase{
			"declines":         {200, `{"choices":[{"message":{"content":null,"refusal":"I cannot"}}]}`, journal.Replied, 1, "I cannot"},
			"cut":              {200, `{"choices":[{"message":{"content":""},"finish_reason":"length"}]}`, journal.Failed, 1, "length"},
			"credit":           {429, `{"error":{"message":"pay","type":"insufficient_quota"}}`, journal.Failed, 1, "pay"},
			"openrouter-error": {200, `{"choices":[{"message":{"content":"Your total is 1"},"finish_reason":"error"}]}`, journal.Failed, 1, "broke off"},
			"mistral-parts":    {200, `{"choices":[{"message":{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"42"}]}}]}`, journal.Replied, 1, "42"},
			"azure-filter":     {200, `{"choices":[{"message":{"content":"First you"},"finish_reason":"content_filter"}]}`, journal.Failed, 1, "content_filter"},
			"vllm-abort":       {200, `{"choices":[{"message":{"content":"It is"},"finish_reason":"abort"}]}`, journal.Failed, 1, "abort"},
			"ollama-thinks":    {200, `{"choices":[{"message":{"content":"<think>The floor"},"finish_reason":"stop"}]}`, journal.Failed, 2, "reasoning"},
			"llamacpp-context": {400, `{"error":{"message":"no room","type":"exceed_context_size_error"}}`, journal.Failed, 1, "no room"},
			"gemini-key":       {400, `[{"error":{"code":400,"message":"API key not valid."}}]`, journal.Failed, 1, "TURNGATE_MODEL_API_KEY"},
			"key":              {401, `{"error":{"message":"sk-secret is wrong"}}`, journal.Failed, 1, "TURNGATE_MODEL_API_KEY): [key] is wrong"},
		},
	},
	{
		name: "anthropic", path: "/v1/messages", keyHeader: "X-Api-Key",
		answer: func(text string) string {
			return fmt.Sprintf(`{"content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":%q}],"usage":{"input_tokens":5,"cache_read_input_tokens":2,"output_tokens":3}}`, text)
		},
		request: `{"model":"m","max_tokens":4096,"system":"s","messages":[{"role":"user","content":"hi"},{"role":"assistant","content":"ok"},{"role":"user","content":[` +
			`{"type":"image","source":{"type":"base64","media_type":"image/png","data":"iVBORw0KGgo="}},{"type":"text","text":"Ann: [attached: image/png] this"},` +
			`{"type":"image","source":{"type":"url","url":"https://example.com/b"}},{"type":"text","text":"[attached: b.jpg]"}]}],"stream":true}`,
		own: map[string]modelCase{
			"declines":   {200, `{"content":[{"type":"text","text":"First you"}],"stop_reason":"refusal"}`, journal.Failed, 1, "refusal"},
			"overloaded": {529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, journal.Failed, 1, "Overloaded"},
			"credit":     {429, `{"error":{"message":"limit","details":{"error_code":"enforced_spend_limit_reached"}}}`, journal.Failed, 1, "limit"},
		},
	},
	{name: "http", path: "/v1/", keyHeader: "Authorization", answer: agentAnswer, request: agentRequest, own: agentCases},
	{name: "nats", answer: agentAnswer, request: agentRequest, own: agentCases},
}

var agentCases = map[string]modelCase{
	"garbage": {200, `<html>`, journal.Failed, 1, `not JSON: "<html>"`},
	"nothing": {200, ``, journal.Failed, 1, "it is empty"},
	"list":    {200, `[{"text":"hello"}]`, journal.Failed, 1, "it is a list"},
}

// respond ends its context when turngate says that the draft is not wanted.
type respond func(ctx context.Context, request string) (status int, body string)

func (k kind) start(t *testing.T, config pipeline.Config, model respond) *pipelinetest.Bot {
	config.ModelKind, config.ModelName, config.ModelAPIKey = k.name, "m", "sk-secret"
	if k.name == "nats" {
		bot := pipelinetest.Start(t, config)
		serveOnNATS(t, bot.NATSURL(), model)
		return bot
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		if r.URL.Path != k.path || !strings.HasSuffix(r.Header.Get(k.keyHeader), "sk-secret") || k.name == "anthropic" && r.Header.Get("Anthropic-Version") == "" {
			t.Errorf("a request to %s with %v", r.URL, r.Header)
		}
		status, body := model(r.Context(), string(request))
		if status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "60")
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	config.ModelURL = server.URL + "/v1/"
	return pipelinetest.Start(t, config)
}

func serveOnNATS(t *testing.T, url string, model respond) {
	conn := testkit.Connect(t, url).Conn()
	var cancels sync.Map
	_, err := conn.Subscribe("turngate.agent.>", func(msg *nats.Msg) {
		if cancel, ok := cancels.Load(strings.TrimPrefix(msg.Subject, "turngate.agent.cancel.")); ok {
			cancel.(context.CancelFunc)()
			return
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancels.Store(draftOf(string(msg.Data)), cancel)
		go func() {
			status, body := model(ctx, string(msg.Data))
			answer := &nats.Msg{Data: []byte(body), Header: nats.Header{}}
			if status != http.StatusOK {
				answer.Header.Set(micro.ErrorCodeHeader, strconv.Itoa(status))
			}
			if status == http.StatusTooManyRequests {
				answer.Header.Set("Retry-After", "60")
			}
			_ = msg.RespondMsg(answer)
		}()
	})
	testkit.OK(t, cmp.Or(err, conn.Flush()))
}

func draftOf(request string) string {
	var fields struct{ Draft string }
	_ = json.Unmarshal([]byte(request), &fields)
	return fields.Draft
}

func eachKind(t *testing.T, test func(*testing.T, kind)) {
	t.Parallel()
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			test(t, k)
		})
	}
}

func TestEveryKindEndsATurnAlike(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const throttled = "whoa" // It comes last by its name, since its Retry-After holds up later turns.
		cases := map[string]modelCase{
			"good":      {200, k.answer("hello"), journal.Replied, 1, "hello"},
			"empty":     {200, k.answer(""), journal.Silent, 1, ""},
			"reasoned":  {200, k.answer("<think>secret</think>\nhello"), journal.Replied, 1, "hello"},
			"no-reply":  {200, k.answer("NO_REPLY"), journal.Silent, 1, ""},
			"garbage":   {200, `<html>`, journal.Failed, 1, "not the JSON"},
			"shapeless": {200, `{"reply":"hello"}`, journal.Failed, 1, "has no"},
			"hopeless":  {400, `{"error":"too long"}`, journal.Failed, 1, "too long"},
			throttled:   {429, `{"error":{"message":"slow down"}}`, journal.Failed, 1, "slow down"},
			"down":      {503, "try\r\nlater", journal.Failed, 1, "try later"},
			"mute":      {0, "", journal.Failed, 1, "no answer in 2s"},
		}
		maps.Copy(cases, k.own)
		config := pipeline.Config{ModelAttempts: 2, ModelRetryFor: new(time.Duration(0)), ModelTimeout: 2 * time.Second}
		bot := k.start(t, config, func(ctx context.Context, request string) (int, string) {
			for name, c := range cases {
				if c.status != 0 && strings.Contains(request, "case-"+name) {
					return c.status, c.body
				}
			}
			<-ctx.Done()
			return http.StatusGone, ""
		})
		js := testkit.Connect(t, bot.NATSURL())
		for _, name := range slices.Sorted(maps.Keys(cases)) {
			want := cases[name]
			bot.Say(name, "case-"+name)
			o := recorded[journal.Outcome](t, js, names.Key(name))[0]
			calls := o.Drafts[0].Calls
			reported := slices.Contains([]string{"good", "empty", "reasoned", "no-reply"}, name)
			if want.result != journal.Failed && o.Text != want.says {
				t.Errorf("%s: the reply is %q", name, o.Text)
			}
			if o.Result != want.result || len(calls) != want.calls || !strings.Contains(o.Text+o.Error, want.says) {
				t.Errorf("%s: the outcome is %+v", name, o)
			}
			if reported != (o.Usage != nil && !o.Usage.Estimated) || reported && *o.Usage != (chat.Usage{Input: 7, Output: 3, Cached: 2}) {
				t.Errorf("%s: the usage is %+v", name, o.Usage)
			}
		}
		bot.Say("late", "case-good")
		if o := recorded[journal.Outcome](t, js, "late")[0]; o.Result != journal.Failed || len(o.Drafts) > 0 {
			t.Errorf("Retry-After was not honoured: %+v", o)
		}
	})
}

func TestEveryKindGetsTheWholeTurnAndHearsOfADiscard(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		requests, cancelled := make(chan string, 10), make(chan struct{}, 10)
		bot := k.start(t, pipeline.Config{SystemPrompt: "s"}, func(ctx context.Context, request string) (int, string) {
			if requests <- request; strings.Contains(request, "iVBORw0KGgo=") && !strings.Contains(request, "b.jpg") {
				<-ctx.Done()
				cancelled <- struct{}{}
			}
			return http.StatusOK, k.answer("ok")
		})
		send := func(m ingest.Message) string {
			_, err := bot.Send(t.Context(), "ann", m)
			testkit.OK(t, err)
			return testkit.Receive(t, requests)
		}
		send(ingest.Message{Text: "hi"})
		first := bot.Reply("ann")
		send(ingest.Message{
			ID: "a", Text: "this", Author: "Ann", Metadata: []byte(`{"n":12345678901234567890}`),
			Attachments: []ingest.Attachment{{Type: "image/png", Data: []byte("\x89PNG\r\n\x1a\n")}},
		})
		got := send(ingest.Message{ID: "b", Attachments: []ingest.Attachment{{Type: "image/jpeg", Name: "b.jpg", URL: "https://example.com/b"}}})
		testkit.Receive(t, cancelled)
		reply := expectReply(t, bot, "ann", "ok")
		got = regexp.MustCompile(`"id":"\d+-0"`).ReplaceAllString(got, `"id":"*"`) // An attachment's id has its message's sequence.
		if k.request != agentRequest {
			got = regexp.MustCompile(`\\n\\nIt is now [^"]+`).ReplaceAllString(got, "")
		}
		if want := strings.Replace(k.request, "*", first.ID, 1); !strings.HasSuffix(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if string(reply.Metadata) != `{"n":12345678901234567890}` || k.request == agentRequest && !strings.HasPrefix(got, `{"id":"`+reply.ID+`","draft":"`) {
			t.Errorf("the reply is %+v, for %s", reply, got)
		}
	})
}

func TestATextOnlyModelIsOnlyToldOfImages(t *testing.T) {
	t.Parallel()
	requests := make(chan string, 1)
	bot := kinds[0].start(t, pipeline.Config{ModelTextOnly: true, ModelMaxTokens: 9}, func(_ context.Context, request string) (int, string) {
		requests <- request
		return http.StatusOK, kinds[0].answer("ok")
	})
	request(t, "POST", bot.URL()+"/v1/conversations/ann/messages", `{"attachments":[{"type":"image/png","data":"iVBORw0KGgo="}]}`).expect(t, 202, "")
	if got := testkit.Receive(t, requests); !strings.HasSuffix(got, `"content":"[attached: image/png]"}],"max_tokens":9,"stream":true,"stream_options":{"include_usage":true}}`) {
		t.Errorf("got %s", got)
	}
}
