package pipeline_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/otel"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// private is in every text that must not be exported.
const private = "my diagnosis"

// collector decodes OTLP. Tests that use it set variables, and so are not parallel.
type collector struct {
	mu      sync.Mutex
	spans   []*tracepb.Span
	service string
}

func startCollector(t *testing.T) *collector {
	c := &collector{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var data tracepb.TracesData
		if err := proto.Unmarshal(body, &data); err != nil || r.URL.Path != "/v1/traces" || bytes.Contains(body, []byte(private)) {
			t.Errorf("the collector got %v at %s (%v)", &data, r.URL, err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, resource := range data.ResourceSpans {
			c.service = valueOf(resource.Resource.Attributes, "service.name")
			c.spans = append(c.spans, resource.ScopeSpans[0].Spans...)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "3600000") // So only a shutdown sends spans.
	return c
}

func valueOf(attributes []*commonpb.KeyValue, key string) string {
	for _, attribute := range attributes {
		if attribute.Key == key {
			if number, isNumber := attribute.Value.Value.(*commonpb.AnyValue_IntValue); isNumber {
				return fmt.Sprint(number.IntValue)
			}
			return attribute.Value.GetStringValue()
		}
	}
	return ""
}

// pathOf names a span after its ancestors. One that was not exported is shown by its id, as [traceNumber] has it.
func (c *collector) pathOf(traceID, spanID []byte) string {
	i := slices.IndexFunc(c.spans, func(s *tracepb.Span) bool { return bytes.Equal(s.TraceId, traceID) && bytes.Equal(s.SpanId, spanID) })
	if i < 0 {
		return strings.TrimLeft(hex.EncodeToString(spanID), "0")
	}
	return c.pathOf(traceID, c.spans[i].ParentSpanId) + "/" + c.spans[i].Name
}

// expect closes the bot. It then compares a line for each span, which has its path, those attributes and its links.
func (c *collector) expect(t *testing.T, bot *testBot, keys []string, want ...string) {
	t.Helper()
	settled(t, bot.js)
	testkit.OK(t, bot.Close())
	c.mu.Lock()
	defer c.mu.Unlock()
	var got []string
	for _, span := range c.spans {
		words := []string{c.pathOf(span.TraceId, span.SpanId)}
		for _, key := range keys {
			words = append(words, valueOf(span.Attributes, key))
		}
		for _, link := range span.Links {
			words = append(words, "->"+c.pathOf(link.TraceId, link.SpanId))
		}
		got = append(got, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
		if span.StartTimeUnixNano == 0 || valueOf(span.Attributes, "gen_ai.conversation.id") != "ann" {
			t.Errorf("a span lacks its time or its conversation: %v", span)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("the spans are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

var outcomeKeys = []string{"turngate.result", "turngate.discarded", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "error.type"}

func TestSpansOfATurnWithADiscardedDraft(t *testing.T) {
	collector, model, global := startCollector(t), make(puppet), otel.GetTracerProvider()
	t.Setenv("OTEL_SERVICE_NAME", "shop")
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: model})
	bot.sendTraced("a "+private, traceNumber(1))
	testkit.Receive(t, model)
	bot.sendTraced("b "+private, traceNumber(2))
	testkit.Receive(t, model).answer(private)
	collector.expect(t, bot, outcomeKeys,
		"1/window", "1/draft superseded ->1", "1/draft/invoke_agent 7 3",
		"2/turn replied ->1 ->2", "2/turn/window", "2/turn/draft ->1 ->2", "2/turn/draft/invoke_agent 7 3",
		"2/turn/commit", "2/turn/deliver stream delivered", "2/turn/deliver go delivered")
	if collector.service != "shop" || otel.GetTracerProvider() != global {
		t.Errorf("the service is %q, and the global provider is a %T", collector.service, otel.GetTracerProvider())
	}
}

func TestAChatModelAndTheWebhookAreCalledWithinTheirSpans(t *testing.T) {
	collector := startCollector(t)
	model, asked := traceCatcher(t, `{"choices": [{"message": {"content": "ok"}}], "usage": {"prompt_tokens": 11, "completion_tokens": 2}}`)
	webhook, posted := traceCatcher(t, "")
	bot := start(t, pipeline.Config{Quiet: atOnce, ModelKind: "openai", ModelURL: model, ModelName: "small", WebhookURL: webhook})
	bot.Say("ann", private)
	collector.expect(t, bot, []string{"gen_ai.operation.name", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens"},
		"/turn", "/turn/window", "/turn/draft", "/turn/draft/chat small chat openai small 11",
		"/turn/commit", "/turn/deliver stream", "/turn/deliver go", "/turn/deliver webhook")
	for want, parent := range map[string]string{"/turn/draft/chat small": testkit.Receive(t, asked).Parent, "/turn/deliver webhook": testkit.Receive(t, posted).Parent} {
		ids := strings.Split(parent, "-")
		if got := collector.pathOf(must(hex.DecodeString(ids[1])), must(hex.DecodeString(ids[2]))); got != want {
			t.Errorf("a call came from the span %q, want %q", got, want)
		}
	}
}

func TestSpansOfFailuresQuoteNoError(t *testing.T) {
	collector, quoting := startCollector(t), responder.Permanent(errors.New("cannot take "+private))
	bot := start(t, pipeline.Config{
		Quiet: atOnce, FailureText: new("sorry"),
		Model:    responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) { return responder.Answer{}, quoting }),
		Receiver: responder.ReceiverFunc(func(context.Context, responder.Reply) error { return quoting }),
	})
	bot.sendTraced(private, traceNumber(1))
	collector.expect(t, bot, outcomeKeys,
		"1/turn failed failed ->1", "1/turn/window", "1/turn/draft ->1", "1/turn/draft/invoke_agent _OTHER",
		"1/turn/commit", "1/turn/deliver stream delivered", "1/turn/deliver go failed failed")
}

func TestSpansOfARefusedCommitStayWithTheirTurn(t *testing.T) {
	collector := startCollector(t)
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		if len(turn.Refusal) > 0 {
			return responder.Answer{}, nil
		}
		stale := &gate.Commit{DependsOn: []gate.Dependency{{Path: "seats", Version: 7}}}
		return responder.Answer{Text: private, Effects: &responder.Effects{Commit: stale}}, nil
	})})
	bot.Say("ann", private)
	collector.expect(t, bot, outcomeKeys, "/turn silent", "/turn/commit",
		"/turn/window", "/turn/draft refused", "/turn/draft/invoke_agent 7 3", "/turn/window", "/turn/draft", "/turn/draft/invoke_agent 7 0")
}

func TestATurnThatIsNotSampledOnlyPassesItsTraceOn(t *testing.T) {
	collector := startCollector(t)
	t.Setenv("OTEL_TRACES_SAMPLER", "parentbased_always_off")
	agent, asked := traceCatcher(t, `{"text": "ok"}`)
	bot := start(t, pipeline.Config{Quiet: atOnce, ModelKind: "http", ModelURL: agent})
	bot.Say("ann", "this has no trace")
	bot.Reply("ann")
	<-asked
	unsampled := traceNumber(1)
	unsampled.Parent = strings.TrimSuffix(unsampled.Parent, "01") + "00"
	bot.sendTraced("hi", unsampled)
	if got := testkit.Receive(t, asked); got.Parent[:36] != unsampled.Parent[:36] || !strings.HasSuffix(got.Parent, "-00") || got.State != unsampled.State {
		t.Errorf("the agent got the trace %+v", got)
	}
	collector.expect(t, bot, nil)
}
