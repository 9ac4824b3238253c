package worker_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

var errDown = errors.New("the model answered 503")

// downFor is a model that fails for so long, and then echoes.
func downFor(length time.Duration, err error) model {
	back := time.Now().Add(length)
	return func(_ context.Context, turn responder.Turn) (string, error) {
		if time.Now().Before(back) {
			return "", err
		}
		return turn.Text(), nil
	}
}

func (b *bot) crowd(people int) {
	for i := range people {
		b.say(fmt.Sprint("person", i), "hi")
	}
}

func (b *bot) expectCounts(replies, failures int) {
	b.t.Helper()
	if got, failed := len(b.heard()), len(b.failures()); got != replies || failed != failures {
		b.t.Fatalf("%d replies and %d failures after %d calls, want %d and %d", got, failed, len(b.asked()), replies, failures)
	}
}

func TestARateLimitFailsNobody(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		const people = 600
		limit := rate.NewLimiter(20, 20)
		b := startBot(t, pipeline.Config{ModelRetryFor: new(10 * time.Second)}, func(context.Context, responder.Turn) (string, error) {
			if !limit.Allow() {
				return "", &journal.CallError{Cause: journal.Limited, Err: errors.New("429")}
			}
			time.Sleep(300 * time.Millisecond)
			return "ok", nil
		})
		b.crowd(people)
		time.Sleep(12 * time.Second)
		b.expectHTTP("GET", "/v1/status", "", 200, `"model":{"state":"limited"`)
		time.Sleep(people/20*1300*time.Millisecond - 10*time.Second)
		b.expectCounts(people, 0)
		if refused := len(b.asked()) - people; refused == 0 || refused > people/4 {
			t.Errorf("%d calls were refused", refused)
		}
	})
}

func TestAnOverloadThatDoesNotSaySoFailsNobody(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		limit := rate.NewLimiter(20, 20)
		b := startBot(t, pipeline.Config{}, func(context.Context, responder.Turn) (string, error) {
			if !limit.Allow() {
				return "", errDown
			}
			time.Sleep(300 * time.Millisecond)
			return "ok", nil
		})
		b.crowd(500)
		time.Sleep(45 * time.Second)
		b.expectCounts(500, 0)
	})
}

func TestAnOutageFailsNobody(t *testing.T) {
	for _, people := range []int{1, 20} {
		testkit.Bubble(t, func(t *testing.T) {
			b := startBot(t, pipeline.Config{}, downFor(290*time.Second, errDown))
			b.crowd(people)
			time.Sleep(time.Minute)
			if people > 1 {
				b.expectHTTP("GET", "/v1/status", "", 200, `"model":{"state":"down"`)
				b.expectHTTP("GET", "/v1/conversations/person7", "", 200, "wait for the model, which is down: the model answered 503")
			}
			time.Sleep(4 * time.Minute)
			b.expectCounts(people, 0)
			b.expectHTTP("GET", "/metrics", "", 200, "turngate_model_paused 0")
		})
	}
}

func TestNewMessagesJoinATurnThatWaits(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		b := startBot(t, pipeline.Config{MaxDiscards: new(0)}, downFor(30*time.Second, errDown))
		for _, text := range []string{"a", "b", "c"} {
			b.say("bob", text)
			b.turn("ann", text)
		}
		time.Sleep(time.Minute)
		b.expectReplies("a\nb\nc", "a\nb\nc")
	})
}

func TestNothingIsSentDuringARetryAfter(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		b := startBot(t, pipeline.Config{}, downFor(10*time.Second, responder.RetryAfter(errDown, 30*time.Second)))
		b.turn("first", "hi")
		b.crowd(100)
		_, err := b.Producer().Stop(t.Context(), "person5")
		time.Sleep(28 * time.Second)
		if calls := len(b.asked()); calls != 1 || err != nil {
			t.Errorf("%d calls, %v", calls, err)
		}
		b.expectHTTP("GET", "/v1/status", "", 200, `"state":"paused","until":"2000-01-01T00:00:32`)
		b.expectHTTP("GET", "/metrics", "", 200, "turngate_model_paused 1\n")
		b.expectHTTP("GET", "/v1/conversations/person5", "", 200, `"summary":"stopped [hi]"`)
		time.Sleep(10 * time.Second)
		b.expectCounts(100, 0)
	})
}

func TestALongOutageTellsEveryone(t *testing.T) {
	for _, err := range []error{errDown, responder.RetryAfter(errDown, time.Hour)} {
		testkit.Bubble(t, func(t *testing.T) {
			b := startBot(t, pipeline.Config{ModelRetryFor: new(time.Minute), FailureText: new("sorry")}, downFor(time.Hour, err))
			b.crowd(100)
			time.Sleep(61 * time.Second)
			b.expectCounts(0, 0)
			time.Sleep(9 * time.Second)
			b.expectCounts(100, 100)
			b.expectHTTP("GET", "/v1/failures", "", 200, "served nobody for 1m0s: the model answered 503")
		})
	}
}

func TestOneBadInputFailsAndSlowsNoOther(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var badCalls atomic.Int32
		b := startBot(t, pipeline.Config{Quiet: new(time.Duration(0))}, func(_ context.Context, turn responder.Turn) (string, error) {
			if turn.Conversation == "bad" {
				badCalls.Add(1)
				return "", errDown
			}
			return "ok", nil
		})
		b.say("bad", "hi")
		for i := range 50 {
			b.say(fmt.Sprint("good", i), "hi")
			if time.Sleep(100 * time.Millisecond); len(b.heard()) != i+1 {
				t.Fatalf("turn %d has had to wait", i)
			}
		}
		if b.expectCounts(50, 1); badCalls.Load() != 4 {
			t.Errorf("it failed after %d calls", badCalls.Load())
		}
	})
}

func TestSettingTheAttemptsStillWaitsOutAnOutage(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		b := startBot(t, pipeline.Config{ModelAttempts: 1}, downFor(20*time.Second, errDown))
		b.turn("ann", "hi")
		time.Sleep(30 * time.Second)
		b.expectCounts(1, 0)
	})
}

func TestWithNoTimeToRetryOnlyAFailedCallFailsItsTurn(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		config := pipeline.Config{ModelRetryFor: new(time.Duration(0)), Concurrency: 1}
		b := startBot(t, config, func(_ context.Context, turn responder.Turn) (string, error) {
			time.Sleep(time.Second)
			if turn.Conversation == "person1" {
				return "", errDown
			}
			return "ok", nil
		})
		b.crowd(5)
		time.Sleep(10 * time.Second)
		b.expectCounts(4, 1)
		if calls := len(b.asked()); calls != 5 {
			t.Errorf("%d calls", calls)
		}
	})
}

func TestAModelThatAnswersUselesslyIsNotDown(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		toolCall := &journal.CallError{Cause: journal.Unusable, Err: errors.New("the model stopped for a tool"), MayPass: true}
		b := startBot(t, pipeline.Config{}, downFor(time.Hour, toolCall))
		b.crowd(3)
		time.Sleep(3 * time.Second)
		b.expectCounts(0, 3)
		if calls := len(b.asked()); calls != 3*4 {
			t.Errorf("%d calls", calls)
		}
	})
}

func TestADeliveryDoesNotWaitForTheModel(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		back := time.Now().Add(time.Minute)
		receiver := responder.ReceiverFunc(func(context.Context, responder.Reply) error {
			if time.Now().Before(back) {
				return responder.RetryAfter(errors.New("away"), time.Minute)
			}
			return nil
		})
		b := startBot(t, pipeline.Config{Concurrency: 1, Receiver: receiver}, func(ctx context.Context, turn responder.Turn) (string, error) {
			if turn.Conversation == "slow" {
				<-ctx.Done()
			}
			return "ok", nil
		})
		b.turn("ann", "hi")
		b.turn("slow", "hi")
		time.Sleep(time.Minute)
		if !slices.ContainsFunc(b.heard(), func(r responder.Reply) bool { return r.Conversation == "ann" }) {
			t.Error("the reply is still held up")
		}
	})
}

func TestLimitsThatAreNotEveryonesSlowNobodyElse(t *testing.T) {
	limited := &journal.CallError{Cause: journal.Limited, Err: errors.New("429")}
	for name, refusal := range map[string]func(conversation string, call int32) error{
		"one conversation is limited": func(conversation string, _ int32) error { return map[string]error{"bad": limited}[conversation] },
		"and is told to wait": func(conversation string, _ int32) error {
			return map[string]error{"bad": responder.RetryAfter(errDown, 10*time.Second)}[conversation]
		},
		"one call in fifty is limited": func(_ string, call int32) error { return map[int32]error{0: limited}[call%50] },
	} {
		testkit.Bubble(t, func(t *testing.T) {
			var calls atomic.Int32
			b := startBot(t, pipeline.Config{}, func(_ context.Context, turn responder.Turn) (string, error) {
				err := refusal(turn.Conversation, calls.Add(1))
				if err == nil {
					time.Sleep(300 * time.Millisecond)
				}
				return "ok", err
			})
			b.say("early", "hi") // Its call is under way when the first refusal comes.
			time.Sleep(50 * time.Millisecond)
			b.say("bad", "hi")
			for i := range 399 {
				b.say(fmt.Sprint("good", i), "hi")
				time.Sleep(100 * time.Millisecond)
			}
			if time.Sleep(4 * time.Second); len(b.heard()) < 400 {
				t.Errorf("%s: %d replies", name, len(b.heard()))
			}
		})
	}
}

func TestACallThatIgnoresItsDeadlineHoldsNobodyUp(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		b := startBot(t, pipeline.Config{Concurrency: 1, ModelTimeout: time.Second}, func(_ context.Context, turn responder.Turn) (string, error) {
			if turn.Conversation == "bad" {
				<-t.Context().Done()
			}
			return "ok", nil
		})
		b.turn("bad", "hi")
		b.turn("good", "hi")
		time.Sleep(time.Second)
		b.expectReplies("ok")
	})
}
