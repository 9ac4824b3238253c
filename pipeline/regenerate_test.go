package pipeline_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

const (
	regenerating = `"trigger": "regenerate-message",`
	unanswerable = `"errorText":"The message could not be answered."`
	// pastDedupe is a time after which NATS has forgotten a message's id.
	pastDedupe = 3 * time.Second
)

// failingFirst fails its first call, and then names each pending message with its id.
func failingFirst(calls *atomic.Int32) responder.Model {
	return responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (answer responder.Answer, err error) {
		if calls.Add(1) == 1 {
			return failing(ctx, turn)
		}
		for _, m := range turn.Pending {
			answer.Text += "[" + m.ID + "=" + m.Text + "]"
		}
		return answer, nil
	})
}

func TestRegenerateNeverRunsAClaimedTurnAgain(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		var calls atomic.Int32
		config := pipeline.Config{Token: signingToken, Quiet: atOnce, DedupeWindow: time.Second}
		config.Model = responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
			calls.Add(1)
			testkit.OK(t, turn.Claim(ctx))
			switch turn.Text() {
			case "fails":
				return failing(ctx, turn)
			case "runs", "stopped":
				time.Sleep(2 * pastDedupe)
			}
			return responder.Answer{Text: "Refunded."}, nil
		})
		bot := start(t, config)
		for id, want := range map[string]string{"fails": unanswerable, "replies": "Refunded.", "runs": "Refunded.", "stopped": `"finish"`} {
			calls.Store(0)
			page, chat := bearer(bot.mint(id, "1h")), "/v1/conversations/"+id+"/chat"
			first := bot.begin(chat, uiMessage(id, ""), page...)
			time.Sleep(pastDedupe)
			if id == "stopped" {
				must(bot.Producer().Stop(t.Context(), id))
			}
			for _, token := range [][]string{page, bearer(signingToken), page} {
				bot.request("POST", chat, uiMessage(id, regenerating), token...).expect(t, 200, want)
			}
			testkit.Receive(t, first).expect(t, 200, want)
			if calls.Load() != 1 {
				t.Errorf("the turn that %s ran %d times", id, calls.Load())
			}
		}
	})
}

func TestRegenerateAnswersAFailedBurstAsItNowReads(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	for _, c := range []struct{ asked, deleted, want string }{
		{"c", "b", `"[a=edited][c=c]"`},
		{"a", "b", `"[a=edited][c=c]"`},
		{"c", "c", `"[a=edited][b=b]"`},
	} {
		testkit.Bubble(t, func(t *testing.T) {
			var calls atomic.Int32
			bot := start(t, pipeline.Config{Quiet: new(time.Second), Model: failingFirst(&calls)})
			for _, id := range []string{"a", "b"} {
				must(bot.Send(t.Context(), "ann", ingest.Message{ID: id, Text: id}))
			}
			bot.request("POST", annChat, uiMessage("c", "")).expect(t, 200, unanswerable)
			must(bot.Producer().Edit(t.Context(), "ann", "a", "edited"))
			must(bot.Producer().Delete(t.Context(), "ann", c.deleted))
			other := bot.begin(annChat, uiMessage(c.asked, regenerating))
			bot.request("POST", annChat, uiMessage(c.asked, regenerating)).expect(t, 200, c.want)
			testkit.Receive(t, other).expect(t, 200, c.want)
			bot.request("POST", annChat, uiMessage(c.asked, regenerating)).expect(t, 200, c.want)
			bot.request("GET", "/v1/failures", "").expect(t, 200, `"failures":[]`)
			if calls.Load() != 2 {
				t.Errorf("the model was called %d times", calls.Load())
			}
		})
	}
}

func TestRegenerateStoresOnlyAMessageThatNeverArrived(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		var calls atomic.Int32
		bot := start(t, pipeline.Config{Quiet: atOnce, Model: failingFirst(&calls), DedupeWindow: time.Second})
		bot.request("POST", annChat, uiMessage("a", regenerating)).expect(t, 200, unanswerable)
		must(bot.Producer().Pause(t.Context(), "ann", 0))
		bot.request("POST", annChat, uiMessage("a", regenerating)).expect(t, 200, unanswerable)
		must(bot.Producer().Resume(t.Context(), "ann"))
		must(bot.Producer().Delete(t.Context(), "ann", "a"))
		time.Sleep(pastDedupe)
		bot.request("POST", annChat, uiMessage("a", regenerating)).expect(t, 200, unanswerable)
		bot.request("POST", annChat, uiMessage("", regenerating)).expect(t, 400, "none to regenerate")
		if messages := recorded[journal.Message](t, bot.js, "ann"); len(messages) != 1 {
			t.Errorf("the log has %+v", messages)
		}
	})
}

func TestAWaitGetsTheReplyOfATurnThatARetryHasJoined(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		var calls atomic.Int32
		bot := start(t, pipeline.Config{Quiet: new(2 * time.Second), Model: failingFirst(&calls)})
		bot.request("POST", annMessages+"?wait=1m", `{"id": "a", "text": "a"}`).expect(t, 200, `"failed"`)
		waiting := bot.begin(annMessages+"?wait=1m", `{"id": "b", "text": "b"}`)
		time.Sleep(time.Second)
		bot.request("POST", "/v1/failures/retry", "").expect(t, 200, `"retried":1`)
		testkit.Receive(t, waiting).expect(t, 200, "[a=a][b=b]")
	})
}

func TestRegenerateDoesNotBringAnErasedMessageBack(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Token: signingToken, Quiet: atOnce})
	ann := bearer(bot.mint("ann", "1h"))
	bot.request("POST", annChat, uiMessage("a", ""), ann...).expect(t, 200, "text-delta")
	testkit.OK(t, bot.Admin().Erase(t.Context(), "ann"))
	bot.request("POST", annChat, uiMessage("a", regenerating), ann...).expect(t, 409, "erased")
}
