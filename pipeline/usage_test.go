package pipeline_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func (b *testBot) usage() (usage admin.Usage) {
	b.t.Helper()
	testkit.OK(b.t, json.Unmarshal([]byte(b.request("GET", "/v1/usage?since=48h", "").expect(b.t, 200, "").body), &usage))
	return usage
}

func TestABudgetStopsACrowdUntilItIsRaised(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var calls atomic.Int32
		config := pipeline.Config{DataDir: t.TempDir(), DailyTokens: 5000, TimeZone: "Etc/GMT+1", FailureText: new("sorry")}
		config.Model = responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
			calls.Add(1)
			time.Sleep(time.Second)
			return responder.Answer{Text: "ok", Usage: &responder.Usage{Input: 900, Output: 100}}, nil
		})
		bot := start(t, config)
		for i := range 12 {
			bot.Say(fmt.Sprint("c", i), "hi")
		}
		replies := map[string]int{}
		for i := range 12 {
			replies[bot.Reply(fmt.Sprint("c", i)).Text]++
		}
		settled(t, bot.js)
		if u := bot.usage(); calls.Load() != 5 || replies["sorry"] != 7 || u.OverBudget != 7 || u.Turns != 12 || u.Today.Tokens != 5000 {
			t.Fatalf("%d calls gave %v, and the usage %+v", calls.Load(), replies, u.Counts)
		}
		bot.request("GET", "/v1/failures", "").expect(t, 200, "raise TURNGATE_DAILY_TOKENS or wait until 2000-01-01T00:00:00-01:00")
		testkit.OK(t, bot.Close())

		config.DailyTokens = 7000
		bot = start(t, config)
		bot.request("POST", "/v1/failures/retry", "").expect(t, 200, "")
		settled(t, bot.js)
		if u := bot.usage(); calls.Load() != 7 || u.Outcomes["replied"] != 7 || u.Tokens.Total() != 7000 {
			t.Fatalf("with a larger budget, %d calls gave %+v", calls.Load(), u.Counts)
		}
	})
}

func TestASpeculativeBurstPastTheBudgetFailsOnce(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{DailyTokens: 1, TimeZone: "UTC", Speculate: true, Quiet: slowWindow, FailureText: new("sorry")})
		bot.Say("ann", "the echo reports no tokens")
		bot.Reply("ann")
		bot.Say("bob", "one")
		time.Sleep(time.Second)
		bot.Say("bob", "two")
		expectReply(t, bot, "bob", "sorry")
		if o := recorded[journal.Outcome](t, bot.js, "bob"); len(o) != 1 || len(o[0].Answers) != 2 || o[0].Cause != journal.OverBudget {
			t.Errorf("the outcomes are %+v", o)
		}
	})
}

func TestUsageIsStoredAtAStopAndNotWhileIdle(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		refuseOnce := responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
			if turn.Attempt == 1 {
				return responder.Answer{}, errors.New("connection refused")
			}
			return responder.Answer{Text: "ok", Usage: &responder.Usage{Input: 7, Output: 3}}, nil
		})
		config := pipeline.Config{DataDir: t.TempDir(), Model: refuseOnce}
		bot := start(t, config)
		bot.Say("ann", "a", "b")
		bot.Reply("ann")
		time.Sleep(2 * time.Second)
		before := must(stream.State(t.Context(), bot.js, "TURNGATE_CHAT")).LastSeq
		time.Sleep(20 * time.Second)
		if u := bot.usage(); u.Turns != 1 || must(stream.State(t.Context(), bot.js, "TURNGATE_CHAT")).LastSeq != before {
			t.Errorf("an idle bot wrote, or has %d turns", u.Turns)
		}
		bot.Say("ann", "c")
		bot.Reply("ann")
		testkit.OK(t, bot.Close())

		bot = start(t, config)
		if u := bot.usage(); u.Turns != 2 || u.Messages != 3 || u.Tokens != (chat.Usage{Input: 14, Output: 6}) || u.MedianWaitMS == 0 {
			t.Errorf("after a restart, the usage is %+v", u.Summary)
		}
		bot.request("GET", "/v1/usage?since=lately", "").expect(t, 400, "give a duration")
	})
}

func TestACancelledCallIsEstimated(t *testing.T) {
	hundredTokens := strings.Repeat("word", 100)
	for kind, c := range map[string]struct {
		events string
		want   chat.Usage
	}{
		"openai": {
			`data: {"choices":[{"delta":{"reasoning_content":"` + hundredTokens + `"}}]}` + "\n\n" + `data: {"choices":[{"delta":{"content":"你好世界"}}]}`,
			chat.Usage{Input: 104, Output: 103, Estimated: true},
		},
		"anthropic": {
			`data: {"type":"message_start","message":{"usage":{"input_tokens":77,"output_tokens":1}}}` + "\n\n" + `data: {"delta":{"text":"` + hundredTokens + `"}}`,
			chat.Usage{Input: 77, Output: 100, Estimated: true},
		},
		"http": {`{"delta":"` + hundredTokens + `"}`, chat.Usage{Input: 104, Output: 100, Estimated: true}},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				w.Header().Set("Content-Type", "application/x-ndjson")
				_, _ = fmt.Fprint(w, c.events, "\n\n")
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			}))
			t.Cleanup(model.Close)
			bot := start(t, pipeline.Config{ModelKind: kind, ModelURL: model.URL, ModelName: "m", Quiet: atOnce})
			events := must(bot.js.Conn().SubscribeSync("turngate.event.ann"))
			testkit.OK(t, bot.js.Conn().Flush())
			bot.Say("ann", hundredTokens)
			for !strings.Contains(string(must(events.NextMsg(testkit.Patience)).Data), `"delta"`) {
				continue
			}
			bot.request("POST", "/v1/conversations/ann/stop", "").expect(t, 202, "")
			if got := recorded[journal.Discard](t, bot.js, "ann")[0].Draft.Usage(); got == nil || *got != c.want {
				t.Errorf("the draft cost %+v, want %+v", got, c.want)
			}
			if u := bot.usage(); u.Wasted != c.want || u.Tokens != c.want || u.EstimatedTokens != c.want.Total() || u.DiscardReasons["halted"] != 1 {
				t.Errorf("the usage is %+v", u.Counts)
			}
			bot.request("GET", "/v1/conversations/ann", "").expect(t, 200, `"estimated":true`)
			bot.request("GET", "/metrics", "").expect(t, 200, fmt.Sprintf(`tokens_wasted_estimated_total{direction="output"} %d`, c.want.Output))
		})
	}
}

func TestAnOpenAIClientsOwnPromptCountsAgainstTheBudget(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{DailyTokens: 1000, TimeZone: "UTC"})
		body := `{"messages":[{"role":"system","content":"` + strings.Repeat("word", 1000) + `"},{"role":"user","content":"hi"}]}`
		bot.request("POST", "/v1/chat/completions", body).expect(t, 200, "")
		if res := bot.request("POST", "/v1/chat/completions", body); res.status != 424 || !strings.Contains(res.body, "daily budget") {
			t.Errorf("past the budget, got %d %s", res.status, res.body)
		}
	})
}
