package pipeline_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func TestAPersonGoesBeforeBackgroundWorkWhichStillFinishes(t *testing.T) {
	const crowd, slowCall = 12, 5 * time.Second
	for name, first := range map[string]responder.ModelFunc{
		"wake-ups": func(context.Context, responder.Turn) (responder.Answer, error) {
			return answering("later", responder.Effects{Wake: &responder.Wake{After: 2 * time.Second}})
		},
		"retry all": func(context.Context, responder.Turn) (responder.Answer, error) {
			return responder.Answer{}, responder.Permanent(context.Canceled)
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Bubble(t, func(t *testing.T) {
				var slow atomic.Bool
				var begun atomic.Int32
				model := responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
					if !slow.Load() {
						return first(ctx, turn)
					}
					if turn.Text() != "now" {
						begun.Add(1)
						time.Sleep(slowCall)
					}
					return responder.Answer{Text: "done"}, nil
				})
				bot := start(t, pipeline.Config{Model: model, Quiet: atOnce, Concurrency: 4})
				for i := range crowd {
					bot.Say(strconv.Itoa(i), "hi")
				}
				time.Sleep(time.Second)
				slow.Store(true)
				must(bot.Admin().RetryAll(t.Context(), time.Time{}))
				time.Sleep(3 * time.Second)

				wrote := time.Now()
				bot.Say("ann", "now")
				expectReply(t, bot, "ann", "done")
				if waited := time.Since(wrote); waited > time.Second || begun.Load() != 3 {
					t.Errorf("the person waited %v, beside %d other calls", waited, begun.Load())
				}
				time.Sleep(4 * slowCall)
				if begun.Load() != crowd {
					t.Errorf("%d of %d background turns ran", begun.Load(), crowd)
				}
			})
		})
	}
}

func TestAPersonDoesNotWaitBehindTheirOwnConversationsWakeUp(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
			if after, err := time.ParseDuration(turn.Text()); err == nil {
				return answering("later", responder.Effects{Wake: &responder.Wake{After: after}})
			}
			if turn.Conversation == "slow" {
				time.Sleep(10 * time.Second)
			}
			return responder.Answer{Text: "done"}, nil
		})
		bot := start(t, pipeline.Config{Model: model, Quiet: atOnce, Concurrency: 2})
		bot.Say("slow", "1s")
		bot.Say("ann", "3s")
		expectReply(t, bot, "ann", "later")
		time.Sleep(5 * time.Second)
		wrote := time.Now()
		bot.Say("ann", "now")
		expectReply(t, bot, "ann", "done")
		if waited := time.Since(wrote); waited > time.Second {
			t.Errorf("ann waited %v", waited)
		}
		time.Sleep(10 * time.Second)
	})
}

func TestAFloodedConversationGoesToTheBackAfterEachTurn(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, Quiet: atOnce, Concurrency: 1, MaxDiscards: new(0)})
		bot.Say("flood", "1")
		first := model.next(t, "1")
		bot.Say("flood", "2")
		bot.Say("bob", "bob")
		bot.Say("cat", "cat")
		time.Sleep(time.Second)
		first.answer("one")
		for _, text := range []string{"bob", "cat", "2"} {
			running := model.next(t, text)
			time.Sleep(time.Second)
			running.answer("ok")
		}
	})
}

func TestAHostRefusesAConcurrencyThatItCannotShare(t *testing.T) {
	_, err := pipeline.StartHost(t.Context(), pipeline.Config{Concurrency: -1, DataDir: t.TempDir()})
	expectError(t, err, "CONCURRENCY")
}

func TestABotWhoseModelHangsLeavesSlotsForAnother(t *testing.T) {
	t.Parallel()
	host := must(pipeline.StartHost(t.Context(), pipeline.Config{Concurrency: 4, DataDir: t.TempDir()}))
	defer func() { testkit.OK(t, host.Close()) }()
	calls, over := make(chan string, 20), make(chan struct{})
	defer close(over)
	model := responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		calls <- turn.Text()
		<-over
		return responder.Answer{Text: "done"}, nil
	})
	for _, name := range []string{"flooded", "other"} {
		testkit.OK(t, host.Set(t.Context(), name, pipeline.Config{Model: model, Quiet: atOnce}))
	}
	send := func(bot string, conversations int) {
		for i := range conversations {
			must(must(host.Bot(bot)).Send(t.Context(), strconv.Itoa(i), ingest.Message{Text: bot}))
		}
	}
	expectCall := func(want string) {
		if got := testkit.Receive(t, calls); got != want {
			t.Fatalf("a slot went to %s, want %s", got, want)
		}
	}
	send("other", 1) // Its worker is running once it has called.
	expectCall("other")
	send("flooded", 10)
	expectCall("flooded")
	testkit.OK(t, host.Set(t.Context(), "third", pipeline.Config{Model: model, Quiet: atOnce}))
	send("third", 1)
	expectCall("third")
}
