package pipeline_test

import (
	"context"
	"slices"
	"testing"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func TestATurnsCommitHasSources(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Model: responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
		return answering("noted", responder.Effects{Commit: &gate.Commit{
			Writes:    []gate.Write{{Operation: gate.OpCreate, Path: "quote"}},
			DependsOn: []gate.Dependency{{Path: "prices"}},
		}})
	})})
	bot.Say("ann", "a quote, please")
	bot.Reply("ann")
	must(bot.Gate().Create(t.Context(), "prices", nil, gate.Options{}))
	if stale := must(bot.Gate().Get(t.Context(), "quote")).Stale; !slices.Equal(stale, []string{"prices"}) {
		t.Errorf("the quote is stale by %v", stale)
	}
}
