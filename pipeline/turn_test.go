package pipeline_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func TestACorrectionDiscardsTheDraft(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, Quiet: atOnce, SystemPrompt: "Be brief."})
		bot.Say("ann", "table for two")
		stale := model.next(t, "table for two")
		bot.Say("ann", "make it four")
		testkit.Receive(t, stale.cancelled)
		fresh := model.next(t, "table for two\nmake it four")
		fresh.answer("Four it is.")
		if reply := expectReply(t, bot, "ann", "Four it is."); reply.Overtaken || len(reply.Answers) != 2 || reply.ID != stale.ID || reply.ID != fresh.ID {
			t.Errorf("got %+v, for the turn %s", reply, stale.ID)
		}

		outcome := recorded[journal.Outcome](t, bot.js, "ann")[0]
		if len(outcome.Drafts) != 2 || *outcome.Usage != (chat.Usage{Input: 14, Output: 6}) || *outcome.Wasted != (chat.Usage{Input: 7, Output: 3}) {
			t.Fatalf("the outcome is %+v", outcome)
		}
		for _, d := range outcome.Drafts {
			if d.Opened.IsZero() || d.Closed.Before(d.Opened) || d.Calls[0].Ended.Before(d.Closed) {
				t.Errorf("the times of a draft are out of order: %+v", d)
			}
		}

		bot.Say("ann", "thanks")
		expectPrompt(t, model.next(t, "thanks").Turn, "system: Be brief.", "user: table for two\nmake it four", "assistant: Four it is.", "user: thanks")
	})
}

func TestDiscardsAreBounded(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, Quiet: atOnce, MaxDiscards: new(1)})
		bot.Say("ann", "a")
		model.next(t, "a")
		bot.Say("ann", "b")
		protected := model.next(t, "a\nb")
		bot.Say("ann", "c")
		protected.answer("first")
		model.next(t, "c").answer("second")
		if first, second := expectReply(t, bot, "ann", "first"), expectReply(t, bot, "ann", "second"); !first.Overtaken || second.Overtaken || second.Seq <= first.Seq {
			t.Errorf("got %+v, then %+v", first, second)
		}
	})
}

func TestSilentAndFailedTurnsBlockNothing(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		turns := make(chan responder.Turn, 20)
		bot := start(t, pipeline.Config{
			Quiet: atOnce, ModelRetryFor: new(time.Millisecond), ModelTimeout: 300 * time.Millisecond,
			Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
				turns <- turn
				switch turn.Text() {
				case "refused":
					return responder.Answer{}, responder.Permanent(errors.New("no"))
				case "broken":
					return responder.Answer{}, errors.New("")
				case "panics":
					panic("oops")
				case "hangs":
					time.Sleep(time.Second)
				}
				return responder.Answer{Text: " \n"}, nil
			}),
		})
		for i, c := range []struct {
			text, cause string
			result      journal.Result
			calls       int
		}{
			{"quiet", "", journal.Silent, 1},
			{"refused", "no", journal.Failed, 1},
			{"broken", "without a message", journal.Failed, 2},
			{"panics", "panic: oops", journal.Failed, 1},
			{"hangs", "no answer in 300ms", journal.Failed, 2},
		} {
			bot.Say("ann", c.text)
			o := recorded[journal.Outcome](t, bot.js, "ann")[i]
			if o.Result != c.result || !strings.Contains(o.Error, c.cause) || len(o.Drafts[0].Calls) != c.calls {
				t.Errorf("%s: the outcome is %+v", c.text, o)
			}
			if c.result == journal.Failed {
				if f := lastOn[journal.Failure](t, bot.js, "TURNGATE_FAILURES", "turngate.failed.ann.*"); f.ID != o.ID || f.Stage != journal.TurnStage {
					t.Errorf("%s: the index has %+v", c.text, f)
				}
			}
		}
		<-turns
		expectPrompt(t, <-turns, "user: quiet\nrefused")
		expectPrompt(t, <-turns, "user: quiet\nbroken")
	})
}

func TestConcurrencyIsBoundedAndABusyConversationTakesOneSlot(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, Quiet: atOnce, Concurrency: 2, MaxDiscards: new(0)})
		bot.Say("ann", "slow")
		model.next(t, "slow")
		bot.Say("ann", "and", "more")
		bot.Say("bob", "hi")
		second := model.next(t, "hi")
		bot.Say("cat", "me too")
		select {
		case c := <-model:
			t.Fatalf("a third call began, for %q", c.Text())
		case <-time.After(300 * time.Millisecond):
		}
		second.answer("hello")
		model.next(t, "me too").answer("you too")
		expectReply(t, bot, "cat", "you too")
	})
}

func TestTheBucketsShowATurn(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, Quiet: slowWindow})
		bot.Say("ann", "a")
		time.Sleep(time.Second)
		bot.Say("ann", "b")
		running := model.next(t, "a\nb")
		counter, timer := lastOn[kv.Counter](t, bot.js, "KV_turngate_counters", "$KV.*.ann"), lastOn[kv.Timer](t, bot.js, "KV_turngate_timers", "$KV.*.ann")
		if counter.Token, counter.Unbroken = "", (journal.Span{}); counter != (kv.Counter{Version: 2, Pending: 2}) || timer.Version != 1 || timer.Due.Sub(timer.Opened) <= *slowWindow {
			t.Errorf("during the call: %+v, %+v", counter, timer)
		}
		if lease := lastOn[kv.Lease](t, bot.js, "KV_turngate_leases", "$KV.*.ann"); lease.Holder == "" || lease.Expires.Before(timer.Due) {
			t.Errorf("during the call: %+v", lease)
		}
		running.answer("ok")
		settled(t, bot.js)
		if counter = lastOn[kv.Counter](t, bot.js, "KV_turngate_counters", "$KV.*.ann"); counter != (kv.Counter{Version: 2, Outcome: 3, Through: 2, Delivery: "delivered"}) {
			t.Errorf("afterwards: %+v", counter)
		}
		testkit.Eventually(t, "the release", func() bool { return lastOn[kv.Lease](t, bot.js, "KV_turngate_leases", "$KV.*.ann").Holder == "" })
	})
}

func TestTheLogOutlivesItsBucketsAndItsConsumer(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, Quiet: atOnce})
		ctx := t.Context()
		var said []string
		for _, harm := range []func() error{
			func() error { return nil },
			func() error {
				return errors.Join(bot.js.DeleteKeyValue(ctx, "turngate_counters"), bot.js.DeleteKeyValue(ctx, "turngate_timers"), bot.js.DeleteKeyValue(ctx, "turngate_leases"))
			},
			func() error {
				_, err := bot.js.Publish(ctx, "$KV.turngate_counters.ann", []byte(`{"version":999,"outcome":998,"through":997,"delivery":"delivered"}`))
				return err
			},
			func() error { return bot.js.DeleteConsumer(ctx, "TURNGATE_CHAT", "responder") },
		} {
			testkit.OK(t, harm())
			bot.Say("ann", "q")
			c := model.next(t, "q")
			expectPrompt(t, c.Turn, append(slices.Clone(said), "user: q")...)
			c.answer("a")
			said = append(said, "user: q", "assistant: a")
			settled(t, bot.js)
		}
	})
}
