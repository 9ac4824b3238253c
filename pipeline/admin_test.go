package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func onlyFailure(t *testing.T, bot *testBot, stage string) (retryPath string) {
	t.Helper()
	settled(t, bot.js)
	list, err := bot.Admin().Failures(t.Context(), admin.Page{})
	if err != nil || len(list.Failures) != 1 || list.Failures[0].Stage != stage {
		t.Fatalf("the failures are %+v, %v", list, err)
	}
	return fmt.Sprintf("/v1/conversations/ann/failures/%d/retry", list.Failures[0].Seq)
}

func TestOnlyARetryRunsAClaimedTurnAgain(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, Quiet: slowWindow})
		control := surfaces(t, bot)["Go"]
		for _, id := range []string{"a", "b", "c"} {
			send(t, bot, ingest.Message{ID: id, Text: id})
		}
		claimed := model.next(t, "a\nb\nc")
		testkit.OK(t, claimed.Claim(t.Context()))
		control("edit", "a", "A")
		testkit.Receive(t, claimed.cancelled)
		retry := onlyFailure(t, bot, "turn")
		bot.request("GET", "/v1/failures", "").expect(t, 200, "edited or deleted; check its side effects")

		control("edit", "b", "B")
		control("delete", "c", "")
		control("pause", "", "")
		bot.request("POST", retry, "").expect(t, 409, "resume it first")
		control("resume", "", "")
		bot.request("POST", retry, "").expect(t, 202, "retried")
		bot.request("POST", retry, "").expect(t, 404, "retried already")
		model.next(t, "A\nB").answer("done")
		if reply := expectReply(t, bot, "ann", "done"); !slices.Equal(reply.Answers, []string{"a", "b"}) {
			t.Errorf("got %+v", reply)
		}
	})
}

func TestAFailedDeliveryIsRetriedUnderItsID(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var refused atomic.Pointer[responder.Reply]
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, Quiet: atOnce, Receiver: responder.ReceiverFunc(func(_ context.Context, reply responder.Reply) error {
			if refused.CompareAndSwap(nil, &reply) {
				return responder.Permanent(errors.New("blocked"))
			}
			return nil
		})})
		bot.Say("ann", "a")
		model.next(t, "a").answer("first")
		retry := onlyFailure(t, bot, "delivery")
		bot.Say("ann", "b")
		running := model.next(t, "b")
		bot.request("POST", retry, "").expect(t, 409, "middle of a turn")
		running.answer("second")
		expectReply(t, bot, "ann", "second")
		settled(t, bot.js)
		bot.request("POST", retry, "").expect(t, 202, "")
		if again := expectReply(t, bot, "ann", "first"); again.ID != refused.Load().ID || !slices.Equal(again.Answers, refused.Load().Answers) {
			t.Errorf("got %+v, after %+v", again, refused.Load())
		}
		bot.Say("ann", "c")
		expectPrompt(t, model.next(t, "c").Turn, "user: a\nb", "assistant: second\nfirst", "user: c")
	})
}

func TestAnOperatorSeesWhyAConversationWaits(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Quiet: new(time.Hour), MaxWait: time.Hour})
		a, ctx := bot.Admin(), t.Context()
		bot.Say("ann@x", "one", "two")
		_, err := bot.Producer().Pause(ctx, "bob", time.Hour)
		testkit.OK(t, err)
		var got []string
		testkit.Eventually(t, "the list and the timeline to show both", func() bool {
			got = nil
			for list, err := a.Conversations(ctx, admin.Page{Limit: 1}); err == nil; list, err = a.Conversations(ctx, admin.Page{Limit: 1, Before: list.Next}) {
				c := list.Conversations[0]
				timeline, _ := a.Timeline(ctx, c.ID, admin.Page{Limit: 1})
				if got = append(got, fmt.Sprintln(c.ID, c.Pending, c.Paused, timeline.State, time.Until(timeline.Until).Round(time.Hour), timeline.Events[0].Summary)); list.Next == 0 {
					break
				}
			}
			return slices.Equal(got, []string{"bob 0 true paused 1h0m0s noted\n", "ann@x 2 false waiting 1h0m0s seq-2: two\n"})
		})
		bot.request("GET", "/v1/conversations/ann@x", "").expect(t, 200, `"kind":"message","summary":"seq-1: one"`)
		bot.request("GET", "/v1/conversations/nobody", "").expect(t, 404, "no conversation")
		bot.request("GET", "/v1/conversations?limit=501", "").expect(t, 400, "1 to 500")
	})
}

func TestEraseLeavesNothing(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, Quiet: atOnce})
		ctx := t.Context()
		for _, c := range []struct{ conversation, answer string }{{"bob", "kept"}, {"ann", "secret"}, {"ann", string(make([]byte, 1<<20))}} {
			bot.Say(c.conversation, "q")
			model.next(t, "q").answer(c.answer)
			settled(t, bot.js)
		}
		bot.request("POST", "/v1/conversations/ann/messages", `{"id": "m1", "text": "secret"}`).expect(t, 202, "")
		running := model.next(t, "secret")
		bot.request("DELETE", "/v1/conversations/ann", "").expect(t, 204, "")
		testkit.Receive(t, running.cancelled)
		bot.request("DELETE", "/v1/conversations/ann", "").expect(t, 204, "")
		bot.request("PATCH", "/v1/conversations/ann/messages/m1", `{"text": "secret"}`).expect(t, 404, "")
		kept := 0
		for name := range bot.js.StreamNames(ctx).Name() {
			stream, err := bot.js.Stream(ctx, name)
			testkit.OK(t, err)
			info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
			testkit.OK(t, err)
			for subject := range info.State.Subjects {
				if strings.HasSuffix(subject, ".storage.marks") || strings.Contains(subject, ".note.usage.") || subject == leaderLease {
					continue
				}
				if kept++; subject[len(subject)-4:] != ".bob" {
					t.Errorf("%s is left", subject)
				}
			}
		}
		if kept != 5 {
			t.Errorf("%d subjects are left, and bob had 5", kept)
		}
		bot.Say("ann", "hello")
		expectPrompt(t, model.next(t, "hello").Turn, "user: hello")
	})
}
