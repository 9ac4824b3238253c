package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func kindsIn(t *testing.T, bot *testBot, conversation string) (kinds []string) {
	t.Helper()
	for _, event := range must(bot.Admin().Timeline(t.Context(), conversation, admin.Page{})).Events {
		kinds = append(kinds, event.Kind)
	}
	return kinds
}

func sweep(t *testing.T, js jetstream.JetStream, cutoff time.Time) {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	s := must(store.Open(t.Context(), js, store.Config{Namespace: names.Default, Replicas: 1, DedupeWindow: 24 * time.Hour, AckWait: 10 * time.Second}, logger))
	testkit.OK(t, errors.Join(s.Log().Prune(t.Context(), cutoff, s.AckFloor()), must(gate.New(js, gate.Config{})).Prune(t.Context(), cutoff)))
}

func TestRetentionSparesWhatIsPendingUndeliveredOrNewest(t *testing.T) {
	t.Parallel()
	var receiverUp atomic.Bool
	model := make(puppet)
	bot := start(t, pipeline.Config{Model: model, Quiet: atOnce, Receiver: responder.ReceiverFunc(func(_ context.Context, r responder.Reply) error {
		if r.Conversation == "owed" && !receiverUp.Load() {
			return errors.New("down")
		}
		return nil
	})})
	bot.Say("owed", "first") // It holds the ack floor back, too.
	model.next(t, "first").answer("late")
	for _, text := range []string{"a", "b"} {
		bot.Say("ann", text)
		model.next(t, text).answer("re " + text)
		bot.Reply("ann")
	}
	bot.Say("ann", "c")
	pending := model.next(t, "c")
	must(bot.Producer().Pause(t.Context(), "paused", 0))

	sweep(t, bot.js, time.Now().Add(time.Hour))
	// The receipt and the next message may have come in either order.
	if got := kindsIn(t, bot, "ann"); !slices.Equal(slices.Sorted(slices.Values(got)), []string{"message", "outcome", "receipt"}) {
		t.Errorf("ann has %v", got)
	}
	if got := kindsIn(t, bot, "owed"); got[0] != "message" {
		t.Errorf("the undelivered turn has %v", got)
	}
	pending.answer("re c")
	expectReply(t, bot, "ann", "re c")
	receiverUp.Store(true)
	expectReply(t, bot, "owed", "late")
	settled(t, bot.js)

	// With the counters gone too, what is left is enough.
	sweep(t, bot.js, time.Now().Add(time.Hour))
	testkit.OK(t, must(bot.js.Stream(t.Context(), "KV_turngate_counters")).Purge(t.Context()))
	bot.Say("paused", "hello?")
	bot.Say("ann", "d")
	expectPrompt(t, model.next(t, "d").Turn, "user: a", "assistant: re a", "user: b", "assistant: re b", "user: c", "assistant: re c", "user: d")
	bot.request("GET", "/v1/conversations/paused", "").expect(t, 200, `"state":"paused"`)
	if replies := must(bot.js.Stream(t.Context(), "TURNGATE_REPLIES")).CachedInfo().State; replies.Msgs != 0 || replies.LastSeq != 4 {
		t.Errorf("the reply stream has %+v", replies)
	}
}

func TestRetentionKeepsAListedFailureRetryable(t *testing.T) {
	t.Parallel()
	var healthy atomic.Bool
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		if !healthy.Load() {
			return responder.Answer{}, responder.Permanent(errors.New("down"))
		}
		return responder.Answer{Text: turn.Text()}, nil
	})})
	bot.Say("ann", "hi")
	settled(t, bot.js)
	failure := must(bot.Admin().Failures(t.Context(), admin.Page{})).Failures[0]
	sweep(t, bot.js, failure.At)
	healthy.Store(true)
	testkit.OK(t, bot.Admin().Retry(t.Context(), "ann", failure.Seq))
	expectReply(t, bot, "ann", "hi")
}

func TestRetentionKeepsTheVersionThatWasCurrent(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{})
	g, ctx := bot.Gate(), t.Context()
	first := must(g.Create(ctx, "plan", []byte("1"), gate.Options{}))
	second := must(g.Append(ctx, "plan", []byte("2"), gate.Options{}))
	_, refused := g.Put(ctx, "plan", nil, gate.Options{Base: first.Version})
	testkit.OK(t, g.Release(ctx, "plan", must(g.Reserve(ctx, "plan", "ann", time.Minute)).Token))
	held := must(g.Reserve(ctx, "plan", "bob", time.Minute))
	cutoff := time.Now()
	third := must(g.Append(ctx, "plan", []byte("3"), gate.Options{Reservation: held.Token}))

	for _, want := range [][]uint64{{third.Version, second.Version}, {third.Version}} {
		sweep(t, bot.js, cutoff)
		var got []uint64
		for _, entry := range must(g.Log(ctx, "plan", 0, 0)).Entries {
			got = append(got, entry.Version)
		}
		if !slices.Equal(got, want) || refused == nil {
			t.Errorf("the log has %v, want %v", got, want)
		}
		cutoff = cutoff.Add(time.Hour)
	}
	if _, err := g.Put(ctx, "plan", []byte("0\n1"), gate.Options{Base: first.Version, Merge: true}); !errors.Is(err, gate.ErrConflict) {
		t.Errorf("a merge from a version that has gone: %v", err)
	}
	bot.request("GET", "/v1/docs/plan", "").expect(t, 200, "123")
	bot.request("GET", fmt.Sprint("/v1/diff/plan?to=", third.Version), "").expect(t, 404, "RETENTION")
}

func TestRetentionKeepsYoungRepliesBehindErasedOnes(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{})
	store := func(conversation string, replies int) {
		for range replies { // They are large, so that the gap spans two of NATS's blocks.
			must(bot.js.Publish(t.Context(), "turngate.reply."+conversation, make([]byte, 200_000)))
		}
	}
	store("old", 30)
	cutoff := time.Now()
	store("erased", 20)
	store("young", 5)
	testkit.OK(t, bot.Admin().Erase(t.Context(), "erased"))
	sweep(t, bot.js, cutoff)
	if left := must(bot.js.Stream(t.Context(), "TURNGATE_REPLIES")).CachedInfo().State.Msgs; left != 5 {
		t.Errorf("%d replies are left, want 5", left)
	}
}

func TestAMessageThatIsOnlyInTheHistoryCanBeCorrected(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	bot := start(t, pipeline.Config{Model: model, Quiet: atOnce})
	for _, text := range []string{"typo", "secret"} {
		must(bot.Send(t.Context(), "ann", ingest.Message{ID: text, Text: text}))
		model.next(t, text).answer("ok")
		settled(t, bot.js)
	}
	sweep(t, bot.js, time.Now().Add(time.Hour))
	must(bot.Producer().Edit(t.Context(), "ann", "typo", "hi"))
	must(bot.Producer().Delete(t.Context(), "ann", "secret"))
	bot.Say("ann", "well?")
	expectPrompt(t, model.next(t, "well?").Turn, "user: hi", "assistant: ok\nok", "user: well?")
}

func TestRetentionRunsByItself(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Quiet: atOnce, Retention: new(time.Second)})
		bot.Say("ann", "hi")
		testkit.Eventually(t, "the message to go", func() bool { return slices.Equal(kindsIn(t, bot, "ann"), []string{"outcome", "receipt"}) })
	})
}

// The worker has the message in its mailbox, whether or not the erase reaches it in the log.
func TestAMessageThatAnEraseRemovedIsNotAnswered(t *testing.T) {
	t.Parallel()
	repeat := responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		return responder.Answer{Text: fmt.Sprint(turn.Prompt())}, nil
	})
	bot := start(t, pipeline.Config{Model: repeat, Quiet: new(2500 * time.Millisecond), MaxRate: -1})
	bot.Say("ann", "one")
	bot.Reply("ann")
	for range 600 { // They make the erase last.
		must(bot.Producer().Typing(t.Context(), "ann"))
	}
	settled(t, bot.js)
	chat := must(bot.js.Stream(t.Context(), "TURNGATE_CHAT"))
	erased := make(chan error, 1)
	go func() { erased <- bot.Admin().Erase(t.Context(), "ann") }()
	testkit.Eventually(t, "the erase to begin", func() bool { return must(chat.Info(t.Context())).State.FirstSeq > 1 })
	bot.Say("ann", "SECRET")
	testkit.OK(t, <-erased)
	wasRemoved := must(chat.Info(t.Context())).State.Msgs == 0
	// On a slow machine, the message may have been answered before the erase got to it.
	wasAnswered := must(must(bot.js.Stream(t.Context(), "TURNGATE_REPLIES")).Info(t.Context())).State.LastSeq > 1
	bot.Say("ann", "hello")
	if got := bot.Reply("ann").Text; wasRemoved && !wasAnswered && strings.Contains(got, "SECRET") {
		t.Errorf("the prompt was %q", got)
	}
}
