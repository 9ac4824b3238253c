package pipeline_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// rememberer has the turn's text as its memory, and replies with the memories that it is shown. To "hush" it is silent.
func rememberer(_ context.Context, turn responder.Turn) (responder.Answer, error) {
	answer := responder.Answer{Memory: must(json.Marshal(turn.Text()))}
	if turn.Text() != "hush" {
		answer.Text = fmt.Sprint(memoriesIn(turn))
	}
	return answer, nil
}

func memoriesIn(turn responder.Turn) (memories []string) {
	for _, line := range turn.History {
		if line.Memory != nil {
			memories = append(memories, strings.Trim(string(line.Memory), `"`))
		}
	}
	return memories
}

func TestMemoryComesBackWithItsLineAfterARestart(t *testing.T) {
	t.Parallel()
	config := pipeline.Config{DataDir: t.TempDir(), Quiet: atOnce, Model: responder.ModelFunc(rememberer)}
	bot := start(t, config)
	bot.Say("ann", "a")
	expectReply(t, bot, "ann", "[]")
	bot.Say("ann", "hush")
	settled(t, bot.js)
	testkit.OK(t, bot.Close())

	bot = start(t, config)
	bot.Say("ann", "b")
	expectReply(t, bot, "ann", "[a hush]")
	must(bot.Producer().Reset(t.Context(), "ann"))
	bot.Say("ann", "c")
	expectReply(t, bot, "ann", "[]")
}
