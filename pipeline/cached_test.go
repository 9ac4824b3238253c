package pipeline_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func TestCachedTokensAreShown(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
			return responder.Answer{Text: "ok", Usage: &responder.Usage{Input: 7, Output: 3, Cached: 4}}, nil
		})})
		bot.Say("ann", "hello")
		bot.Reply("ann")
		testkit.Settle()
		bot.request("GET", "/v1/conversations/ann", "").expect(t, http.StatusOK, "4 of 7 input tokens cached")
		bot.request("GET", "/metrics", "").expect(t, http.StatusOK, "turngate_tokens_cached_total 4")
		if got := bot.usage().Tokens.Cached; got != 4 {
			t.Errorf("the usage has %d cached tokens", got)
		}
	})
}
