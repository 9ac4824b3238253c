package pipeline_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func TestMetricsCountATurnAndAConflict(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var failed atomic.Bool
		var logs bytes.Buffer
		model := make(puppet)
		bot := start(t, pipeline.Config{
			Model: model, Quiet: slowWindow, Logger: slog.New(slog.NewJSONHandler(&logs, &slog.HandlerOptions{Level: slog.LevelDebug})),
			Receiver: responder.ReceiverFunc(func(context.Context, responder.Reply) error {
				return map[bool]error{false: errors.New("down")}[failed.Swap(true)]
			}),
		})
		leases, err := bot.js.KeyValue(t.Context(), "turngate_leases")
		testkit.OK(t, err)
		_, err = leases.PutString(t.Context(), "ann", `{"holder":"dead","expires":"1999-01-01T00:00:00Z"}`)
		testkit.OK(t, err)
		for range 2 {
			bot.request("POST", "/v1/conversations/ann/messages", `{"id":1,"text":"private"}`).expect(t, 202, "")
			bot.request("PUT", "/v1/docs/plan", "private", "If-None-Match", "*", "Turngate-Tokens", "50")
		}
		bot.Say("ann", "b", "c")
		model.next(t, "private\nb\nc")
		bot.request("GET", "/v1/status", "").expect(t, 200, `"backlog":3,"oldest_pending":{"conversation":"ann"`)
		bot.request("GET", "/metrics", "").expect(t, 200, "\nturngate_backlog 3\n")
		bot.Say("ann", "d")
		model.next(t, "private\nb\nc\nd").answer("private")
		settled(t, bot.js)

		metrics := bot.request("GET", "/metrics", "")
		for _, want := range []string{
			"messages_total 4", "duplicates_total 1", `turns_total{outcome="replied"} 1`, `turns_total{outcome="failed"} 0`, "model_calls_saved_total 2",
			`discards_total{reason="superseded"} 1`, "lease_takeovers_total 1", "reply_wait_seconds_count 1", `reply_wait_seconds_bucket{le="1"} 0`,
			"timer_lag_seconds_count 2", "backlog 0", "ready 1", `delivery_failures_total{receiver="go"} 1`, `tokens_total{direction="input"} 14`,
			`tokens_wasted_total{direction="input"} 7`, "document_conflicts_total 1", `document_tokens_total{result="refused"} 50`,
		} {
			metrics.expect(t, 200, "\nturngate_"+want+"\n")
		}
		docs, rules := string(must(os.ReadFile("../docs/watching.md"))), string(must(os.ReadFile("../deploy/alerts.yml")))
		for _, match := range regexp.MustCompile(`# TYPE (\w+)`).FindAllStringSubmatch(metrics.body, -1) {
			if name, ok := strings.CutPrefix(match[1], "turngate_"); !ok || !strings.Contains(docs, "`"+name+"`") && !strings.HasPrefix(name, "process_") {
				t.Errorf("%s is misnamed, or not documented", match[1])
			}
		}
		for _, name := range regexp.MustCompile(`turngate_\w+`).FindAllString(rules, -1) {
			if !strings.Contains(metrics.body, "\n"+name) && !strings.Contains(name, "_channel_") {
				t.Errorf("a rule uses %s, which does not exist", name)
			}
		}
		if testkit.OK(t, bot.Close()); strings.Contains(logs.String()+metrics.body, "private") {
			t.Errorf("text has reached the log or the metrics:\n%s", &logs)
		}
	})
}
