package pipeline_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// threeParts has a line for each part of size 20.
const threeParts = "the **first** of them\nthe second of them\nthe third of them"

// offer is one call of a receiver, which waits for the test to give it a result.
type offer struct {
	responder.Reply
	result chan<- error
}

// sends is a receiver whose every call the test answers.
type sends chan offer

func (s sends) Receive(ctx context.Context, reply responder.Reply) error {
	result := make(chan error, 1)
	select {
	case s <- offer{reply, result}:
	case <-ctx.Done():
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// next returns the next call, which must be for that part. The whole reply is part 0.
func (s sends) next(t *testing.T, part int) offer {
	t.Helper()
	got := testkit.Receive(t, s)
	if got.Part != part {
		t.Fatalf("got %+v, want part %d", got.Reply, part)
	}
	return got
}

func (s sends) answer(t *testing.T, part int, result error) responder.Reply {
	t.Helper()
	got := s.next(t, part)
	got.result <- result
	return got.Reply
}

var inParts = &responder.PartsError{Size: 20}

// failuresOf returns the failures once nothing more happens. It needs the fake clock.
func failuresOf(t *testing.T, bot *testBot) []admin.Failure {
	time.Sleep(time.Second)
	return must(bot.Admin().Failures(t.Context(), admin.Page{})).Failures
}

func retryOnlyFailure(t *testing.T, bot *testBot, cause string) {
	t.Helper()
	failures := failuresOf(t, bot)
	if len(failures) != 1 || !strings.Contains(failures[0].Error, cause) {
		t.Fatalf("the failures are %+v, want one with %q", failures, cause)
	}
	testkit.OK(t, bot.Admin().Retry(t.Context(), "ann", failures[0].Seq))
}

func TestPartsComeInOrderWithoutAWaitAndTheLastHasTheButtons(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		receiver := make(sends)
		bot := start(t, pipeline.Config{Receiver: receiver, Model: responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
			return responder.Answer{Text: threeParts, Extras: &responder.Extras{Buttons: []responder.Button{{ID: "y", Title: "Yes"}}}}, nil
		})})
		bot.Say("ann", "a")
		ids := []string{receiver.answer(t, 0, inParts).ID}
		asked := time.Now()
		for i, text := range []string{"the first of them", "the second of them", "the third of them"} {
			part := receiver.answer(t, i+1, nil)
			if part.Text != text || part.Parts != 3 || (len(part.Buttons) > 0) != (i == 2) || slices.Contains(ids, part.ID) {
				t.Errorf("got %+v", part)
			}
			ids = append(ids, part.ID)
		}
		if waited := time.Since(asked); waited > 100*time.Millisecond {
			t.Errorf("the parts took %v", waited)
		}
	})
}

func TestTheCutHoldsThroughARestartAndARetry(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		receiver := make(sends)
		config := pipeline.Config{Receiver: receiver, DataDir: t.TempDir()}
		bot := start(t, config)
		bot.Say("ann", threeParts)
		receiver.answer(t, 0, inParts)
		receiver.answer(t, 1, nil)
		first := receiver.answer(t, 2, responder.RetryAfter(errors.New("busy"), 5*time.Second))
		time.Sleep(time.Second)
		testkit.OK(t, bot.Close())

		bot = start(t, config)
		time.Sleep(6 * time.Second)
		second := receiver.answer(t, 2, inParts)
		retryOnlyFailure(t, bot, "it asked for parts again at part 2 of 3")
		third := receiver.answer(t, 2, nil)
		receiver.answer(t, 3, nil)
		if second.ID != first.ID || third.ID != first.ID || third.Text != first.Text || len(failuresOf(t, bot)) > 0 {
			t.Errorf("part 2 came as %+v, %+v and %+v", first, second, third)
		}
	})
}

func TestAPauseEndsOnlyAReplyOfWhichNoPartHasLeft(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		receiver := make(sends)
		bot := start(t, pipeline.Config{Receiver: receiver})
		bot.Say("bob", threeParts)
		receiver.answer(t, 0, inParts)
		first := receiver.next(t, 1)
		must(bot.Producer().Pause(t.Context(), "bob", 0))
		first.result <- nil
		receiver.answer(t, 2, nil)
		receiver.answer(t, 3, nil)

		bot.Say("ann", threeParts)
		whole := receiver.next(t, 0)
		must(bot.Producer().Pause(t.Context(), "ann", 0))
		whole.result <- inParts
		if failures := failuresOf(t, bot); len(failures) != 1 || !strings.Contains(failures[0].Error, "a pause ended") {
			t.Errorf("the failures are %+v", failures)
		}
	})
}

func TestAPartWhoseResultIsUnknownIsRepeatedOnlyOnRequest(t *testing.T) {
	for _, resend := range []bool{false, true} {
		testkit.Bubble(t, func(t *testing.T) {
			receiver, model := make(sends), make(puppet)
			bot := start(t, pipeline.Config{Receiver: receiver, Model: model, ResendUnknown: resend})
			bot.Say("ann", "a")
			model.next(t, "a").answer(threeParts)
			receiver.answer(t, 0, inParts)
			receiver.answer(t, 1, nil)
			receiver.answer(t, 2, responder.Permanent(responder.ErrUnconfirmed))
			history := []string{"user: a\nb"}
			if resend {
				receiver.answer(t, 2, nil)
				history = []string{"user: a", "assistant: " + threeParts, "user: b"}
			}
			receiver.answer(t, 3, nil)
			bot.Say("ann", "b")
			call := model.next(t, "b")
			expectPrompt(t, call.Turn, history...)
			call.answer("")
			if !resend {
				retryOnlyFailure(t, bot, "no confirmation")
				receiver.answer(t, 2, nil)
			}
			if failures := failuresOf(t, bot); len(failures) > 0 {
				t.Errorf("the failures are %+v", failures)
			}
		})
	}
}

func TestABouncedPartIsListedOnceAndSentAgainUnderANewID(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		receiver := make(sends)
		bot := start(t, pipeline.Config{Receiver: receiver})
		bounce := func(id string) response {
			return bot.request("POST", "/v1/conversations/ann/bounce", `{"id": "`+id+`", "error": "no such number"}`)
		}
		bot.Say("ann", threeParts)
		whole := receiver.answer(t, 0, inParts)
		receiver.answer(t, 1, nil)
		second := receiver.next(t, 2)
		bounce(second.ID).expect(t, 503, "answer that send")
		time.AfterFunc(time.Second, func() { second.result <- nil })
		bounce(second.ID).expect(t, 202, `"duplicate":false`)
		receiver.answer(t, 3, nil)
		bounce(second.ID).expect(t, 202, `"duplicate":true`)
		bounce(whole.ID).expect(t, 404, "check both ids")
		bounce("").expect(t, 400, "needs the id")

		retryOnlyFailure(t, bot, "go: no such number")
		again := receiver.answer(t, 2, nil)
		bounce(second.ID).expect(t, 202, `"duplicate":true`)
		if failures := failuresOf(t, bot); again.ID == second.ID || again.Text != second.Text || len(failures) > 0 {
			t.Errorf("it came again as %+v, and the failures are %+v", again, failures)
		}
		bounce(again.ID).expect(t, 202, `"duplicate":false`)
		retryOnlyFailure(t, bot, "go: no such number")
		if third := receiver.answer(t, 2, nil); third.ID == again.ID || third.ID == second.ID {
			t.Errorf("the id %s is used again", third.ID)
		}
	})
}

func TestABouncedReplyLeavesTheHistoryAndAnErasedOneCannotBounce(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model})
		bot.Say("ann", "a")
		model.next(t, "a").answer("lost")
		must(bot.Producer().Bounce(t.Context(), "ann", bot.Reply("ann").ID, "blocked"))
		bot.Say("ann", "b")
		call := model.next(t, "b")
		expectPrompt(t, call.Turn, "user: a\nb")
		call.answer("erased")
		reply := bot.Reply("ann")
		testkit.OK(t, bot.Admin().Erase(t.Context(), "ann"))
		if _, err := bot.Producer().Bounce(t.Context(), "ann", reply.ID, "blocked"); !errors.Is(err, ingest.ErrNotFound) || len(failuresOf(t, bot)) > 0 {
			t.Errorf("got %v, and the failures %+v", err, failuresOf(t, bot))
		}
	})
}

// refusingWebhook answers each whole reply with a 413 and a header, and passes on the parts.
func refusingWebhook(t *testing.T, header func(responder.Reply) string) (url string, parts <-chan responder.Reply) {
	received := make(chan responder.Reply, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var reply responder.Reply
		if err := json.NewDecoder(r.Body).Decode(&reply); err != nil || r.Header.Get("Webhook-Id") != reply.ID {
			t.Errorf("a bad post %+v: %v", reply, err)
		}
		if reply.Part > 0 {
			received <- reply
			return
		}
		name, value, _ := strings.Cut(header(reply), ": ")
		w.Header().Set(name, value)
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	}))
	t.Cleanup(server.Close)
	return server.URL, received
}

func TestAFailingReceiverIsNotTriedWithEachOfAnothersParts(t *testing.T) {
	t.Parallel()
	url, parts := refusingWebhook(t, func(responder.Reply) string { return "Turngate-Parts: Markdown;size=22" })
	var tries atomic.Int32
	bot := start(t, pipeline.Config{Quiet: atOnce, WebhookURL: url, Receiver: responder.ReceiverFunc(func(context.Context, responder.Reply) error {
		if len(parts) < 3 {
			return responder.RetryAfter(fmt.Errorf("try %d fails", tries.Add(1)), time.Hour)
		}
		return nil
	})})
	bot.Say("ann", threeParts)
	testkit.Eventually(t, "the other receiver's wait to outlast the parts", func() bool {
		last := must(journal.Log{JetStream: bot.js, Namespace: names.Default}.Last(t.Context(), "ann"))
		receipt, _ := last.Body.(journal.Receipt)
		return receipt.Retrying() && time.Until(receipt.RetryAt) > time.Hour/2
	})
	testkit.OK(t, bot.Admin().Deliver(t.Context(), "ann"))
	expectReply(t, bot, "ann", threeParts)
	if first := testkit.Receive(t, parts); first.Text != "the **first** of them" || tries.Load() != 1 {
		t.Errorf("the first part is %+v, and the other receiver failed %d times", first, tries.Load())
	}
}

func TestWhatAWebhookSaysInAHeaderShowsInTheFailure(t *testing.T) {
	t.Parallel()
	const advice = `write it as "plain; size=1600"`
	causes := map[string]string{
		"Turngate-Parts: html; size=100":      advice,
		"Turngate-Parts: plain":               advice,
		"Turngate-Parts: plain; size=1e3":     advice,
		"Turngate-Parts: plain; size=99; a=b": advice,
		"Turngate-Parts: ":                    advice,
		"Turngate-Parts: plain; size=0":       "ask for at least 20",
		"Turngate-Parts: markdown; size=20":   "and it may have 200",
		"Turngate-Result: unknown":            "does not know the result",
	}
	url, _ := refusingWebhook(t, func(reply responder.Reply) string { return reply.Conversation })
	bot := start(t, pipeline.Config{Quiet: atOnce, WebhookURL: url})
	for header := range causes {
		bot.Say(header, strings.Repeat("word ", 1000))
	}
	var failures []admin.Failure
	testkit.Eventually(t, "each delivery to fail", func() bool {
		failures = must(bot.Admin().Failures(t.Context(), admin.Page{})).Failures
		return len(failures) == len(causes)
	})
	for _, f := range failures {
		if !strings.Contains(f.Error, causes[f.Conversation]) {
			t.Errorf("%s: the failure says %q", f.Conversation, f.Error)
		}
	}
}
