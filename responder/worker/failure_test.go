package worker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// switchable is a model, or a receiver, that a test can break.
type switchable struct{ broken atomic.Pointer[error] }

func (s *switchable) fail(err error) { s.broken.Store(&err) }

func (s *switchable) Receive(context.Context, responder.Reply) error {
	if err := s.broken.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *switchable) answer(ctx context.Context, turn responder.Turn) (string, error) {
	return "re " + turn.Pending[len(turn.Pending)-1].Text, s.Receive(ctx, responder.Reply{})
}

var errRetired = responder.Permanent(errors.New("that model has been retired"))

func (b *bot) retryAll(query string, retried, skipped int) {
	b.t.Helper()
	b.expectHTTP("POST", "/v1/failures/retry"+query, "", 200, fmt.Sprintf(`"retried":%d,"skipped":%d`, retried, skipped))
	time.Sleep(3 * time.Second)
}

func TestAReceiverIsToldOfAFailureOnlyIfItAsks(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		b := startBot(t, pipeline.Config{}, downFor(time.Hour, errRetired))
		b.turn("ann", "hi")
		b.expectCounts(0, 1)
	})
}

func TestTheFailureTextIsDeliveredOnceThroughARestart(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var llm, receiver switchable
		llm.fail(errRetired)
		receiver.fail(errors.New("away"))
		config := pipeline.Config{DataDir: t.TempDir(), FailureText: new("sorry"), Receiver: &receiver}
		b := startBot(t, config, llm.answer)
		b.turn("ann", "hi")
		b.expectCounts(0, 1)
		testkit.OK(t, b.Close())

		receiver.fail(nil)
		b = startBot(t, config, llm.answer)
		time.Sleep(10 * time.Second)
		b.retryAll("", 1, 0)
		llm.fail(nil)
		b.retryAll("", 1, 0)
		b.expectReplies("sorry", "re hi")
		if heard := b.heard(); !heard[0].Failed || heard[0].Answers[0] != "hi" || heard[1].Failed || heard[0].ID == heard[1].ID {
			t.Errorf("got %+v", heard)
		}
		b.turn("ann", "next")
		expectPrompt(t, b.lastAsked(), "user: hi", "assistant: re hi", "user: next")
	})
}

func TestFailuresAreRetriedTogether(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var llm, receiver switchable
		b := startBot(t, pipeline.Config{Receiver: &receiver}, func(ctx context.Context, turn responder.Turn) (string, error) {
			if turn.Conversation == "claimed" {
				testkit.OK(t, turn.Claim(ctx))
			}
			return llm.answer(ctx, turn)
		})
		receiver.fail(responder.Permanent(errors.New("gone")))
		b.turn("bounced", "one")
		b.turn("bounced", "two")
		llm.fail(errRetired)
		b.turn("claimed", "refund")
		time.Sleep(time.Minute)
		b.turn("ann", "a")
		b.turn("ann", "b")
		llm.fail(nil)
		receiver.fail(nil)

		b.expectHTTP("POST", "/v1/failures/retry?since=yesterday", "", 400, "give a duration")
		b.retryAll("?since=30s", 2, 0)
		expectPrompt(t, b.lastAsked(), "user: a\nb")
		b.retryAll("?since=1999-12-31T00:00:00Z", 2, 1)
		b.expectReplies("re b", "re one", "re two")
		b.expectHTTP("POST", "/v1/turns/retry_all", "", 200, "check its side effects")
	})
}

func TestALateRetryStandsWhereItWasSaid(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var llm switchable
		b := startBot(t, pipeline.Config{}, llm.answer)
		b.turn("ann", "hi")
		llm.fail(errRetired)
		b.turn("ann", "book for two")
		llm.fail(nil)
		b.turn("ann", "cancel it")
		b.retryAll("", 1, 0)
		late := b.lastAsked()
		expectPrompt(t, late, "user: hi", "assistant: re hi", "user: [an earlier message, not yet answered] book for two\ncancel it", "assistant: re cancel it",
			"user: [Answer the earlier message that is marked as not yet answered, in the light of all that was said after it.]")
		if !late.Pending[0].Late || !strings.HasPrefix(late.Text(), "[an earlier message") {
			t.Errorf("an agent gets %+v", late.Pending)
		}
		b.turn("ann", "thanks")
		expectPrompt(t, b.lastAsked(), "user: hi", "assistant: re hi", "user: book for two\ncancel it", "assistant: re cancel it\nre book for two", "user: thanks")
	})
}

func TestAWaitingDeliveryIsSentNow(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var llm, receiver switchable
		receiver.fail(responder.RetryAfter(errors.New("away"), time.Hour))
		b := startBot(t, pipeline.Config{Receiver: &receiver}, llm.answer)
		b.turn("ann", "a")
		b.turn("ann", "b")
		receiver.fail(nil)
		time.Sleep(time.Minute)
		b.expectReplies()
		b.expectHTTP("POST", "/v1/conversations/ann/deliver", "", 204, "")
		time.Sleep(time.Second)
		b.expectReplies("re a", "re b")
		b.expectHTTP("POST", "/v1/conversations/ann/deliver", "", 404, "no reply that is waiting")
	})
}

func TestAReceiverThatHangsForManyStillGetsTheRepliesOfOthers(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		back := time.Now().Add(40 * time.Second)
		b := startBot(t, pipeline.Config{Receiver: responder.ReceiverFunc(func(ctx context.Context, reply responder.Reply) error {
			if reply.Conversation != "ann" && time.Now().Before(back) {
				<-ctx.Done()
			}
			return ctx.Err()
		})}, new(switchable).answer)
		b.crowd(300)
		time.Sleep(100 * time.Millisecond)
		b.turn("ann", "hello")
		b.expectReplies("re hello")
		b.expectHTTP("GET", "/metrics", "", 200, `turngate_turns_total{outcome="replied"} 301`)
		time.Sleep(80 * time.Second)
		b.expectCounts(301, 0)
	})
}
