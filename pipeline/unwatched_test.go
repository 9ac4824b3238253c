package pipeline_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// slowWriter previews 500 words in five seconds, and answers with whether it was watched at the end.
func slowWriter(_ context.Context, turn responder.Turn) (responder.Answer, error) {
	for range 500 {
		turn.Preview("word ")
		time.Sleep(10 * time.Millisecond)
	}
	return responder.Answer{Text: map[bool]string{true: "watched", false: "unwatched"}[turn.Watched()]}, nil
}

func TestAnotherConversationsWatcherDoesNotCount(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(slowWriter)})
		view(t, bot.js.Conn())
		bot.Say("bob", "hi")
		time.Sleep(4500 * time.Millisecond)
		expectReply(t, bot, "bob", "unwatched")
	})
}

func TestWhoeverComesLateGetsTheWholePreview(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(slowWriter)})
		bot.Say("ann", "hi")
		time.Sleep(2500 * time.Millisecond)
		v, came := view(t, bot.js.Conn()), time.Now()
		first := testkit.Receive(t, v.events)
		if first.Kind != feed.Delta || first.Index != 0 || time.Since(came) > time.Second {
			t.Fatalf("got %+v after %v", first, time.Since(came))
		}
		v.Apply(first)
		v.await(strings.Repeat("word ", 500))
		expectReply(t, bot, "ann", "watched")
	})
}

func TestAPlainSubscriberThatAnswersEventsIsAWatcher(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(slowWriter)})
		must(bot.js.Conn().Subscribe("turngate.event.>", func(msg *nats.Msg) { _ = msg.Respond(nil) }))
		bot.Say("ann", "hi")
		time.Sleep(4500 * time.Millisecond)
		expectReply(t, bot, "ann", "watched")
	})
}
