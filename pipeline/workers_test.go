package pipeline_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

func TestWorkersStartTogether(t *testing.T) {
	t.Parallel()
	config := pipeline.Config{NATSURL: testkit.Server(t), Logger: slog.New(slog.DiscardHandler)}
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	var workers sync.WaitGroup
	for range 6 {
		workers.Go(func() {
			p, err := pipeline.Start(ctx, config)
			if err == nil {
				err = p.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	workers.Wait()
}

// A worker that joins is given about half of the conversations, whose leases the first still holds.
func TestAnyWorkerCancelsAStaleCall(t *testing.T) {
	t.Parallel()
	const conversations = 16
	model := make(puppet)
	// With so long a lease, only the other worker's nudge can be in time.
	config := pipeline.Config{NATSURL: testkit.Server(t), Model: model, Quiet: atOnce, LeaseTTL: 10 * time.Minute}
	first := pipelinetest.Start(t, config)
	var stale []call
	for i := range conversations {
		first.Say(strconv.Itoa(i), "a")
		stale = append(stale, model.next(t, "a"))
	}
	second := pipelinetest.Start(t, config)
	for _, c := range stale {
		second.Say(c.Conversation, "b")
		testkit.Receive(t, c.cancelled)
		model.next(t, "a\nb").answer("ok")
	}
	js := testkit.Connect(t, config.NATSURL)
	for _, c := range stale {
		if outcomes := recorded[journal.Outcome](t, js, names.Key(c.Conversation)); len(outcomes) != 1 {
			t.Errorf("%s has %d outcomes", c.Conversation, len(outcomes))
		}
	}
}

func TestALeaseIsRenewedUntilItIsLost(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	bot := pipelinetest.Start(t, pipeline.Config{Model: model, Quiet: atOnce, LeaseTTL: 3 * time.Second})
	js := testkit.Connect(t, bot.NATSURL())
	lease := func() kv.Lease { return lastOn[kv.Lease](t, js, "KV_turngate_leases", "$KV.*.ann") }
	bot.Say("ann", "a")
	running, original := model.next(t, "a"), lease()
	select {
	case <-running.cancelled:
		t.Fatal("the call ended with its first lease")
	case <-time.After(time.Until(original.Expires) + 500*time.Millisecond):
	}
	stolen, _ := json.Marshal(kv.Lease{Holder: "another", Expires: time.Now().Add(2 * time.Second)})
	_, err := js.Publish(t.Context(), "$KV.turngate_leases.ann", stolen)
	testkit.OK(t, err)
	testkit.Receive(t, running.cancelled)
	model.next(t, "a").answer("ok")
	expectReply(t, bot, "ann", "ok")
}

func TestCloseFinishesAShortCall(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, DrainTimeout: time.Minute})
		bot.Say("ann", "a")
		running, closed := model.next(t, "a"), make(chan error)
		go func() { closed <- bot.Pipeline.Close() }()
		select {
		case <-running.cancelled:
			t.Fatal("the call was cancelled")
		case <-time.After(300 * time.Millisecond):
		}
		running.answer("ok")
		testkit.OK(t, testkit.Receive(t, closed))
		expectReply(t, bot, "ann", "ok")
	})
}

func TestARestartKeepsHistoryAndPendingMessages(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	config := pipeline.Config{Model: model, Quiet: atOnce, DataDir: t.TempDir(), LeaseTTL: 10 * time.Minute}
	bot := pipelinetest.Start(t, config)
	bot.Say("ann", "a")
	model.next(t, "a").answer("b")
	bot.Reply("ann")
	bot.Say("ann", "c")
	model.next(t, "c")
	testkit.OK(t, bot.Close())

	pipelinetest.Start(t, config)
	expectPrompt(t, model.next(t, "c").Turn, "user: a", "assistant: b", "user: c")
}

func TestNamespacesShareAServer(t *testing.T) {
	t.Parallel()
	url := testkit.Server(t)
	shop := pipelinetest.Start(t, pipeline.Config{NATSURL: url, Namespace: "shop"})
	desk := pipelinetest.Start(t, pipeline.Config{NATSURL: url, Namespace: "help-desk"})
	shop.Say("ann", "buy")
	testkit.OK(t, testkit.Connect(t, url).Conn().Publish("help-desk.chat.ann", []byte("help")))
	expectReply(t, shop, "ann", "buy")
	expectReply(t, desk, "ann", "help")

	_, err := pipeline.Start(t.Context(), pipeline.Config{NATSURL: url, Namespace: "Shop"})
	expectError(t, err, "SHOP_CHAT", "choose another TURNGATE_NAMESPACE")
}

func TestCloseHandsOverWhateverTheModelDoes(t *testing.T) {
	for name, wait := range map[string]func(context.Context, *testing.T){
		"returns half an answer": func(ctx context.Context, _ *testing.T) { <-ctx.Done() },
		"ignores its context":    func(_ context.Context, t *testing.T) { <-t.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Bubble(t, func(t *testing.T) {
				began := make(chan struct{})
				config := pipeline.Config{DataDir: t.TempDir(), LeaseTTL: 10 * time.Minute}
				config.Model = responder.ModelFunc(func(ctx context.Context, _ responder.Turn) (responder.Answer, error) {
					close(began)
					wait(ctx, t)
					return responder.Answer{Text: "half a sen"}, nil
				})
				bot := start(t, config)
				bot.Say("ann", "a")
				testkit.Receive(t, began)
				testkit.OK(t, bot.Close())
				config.Model = nil
				expectReply(t, start(t, config), "ann", "a")
			})
		})
	}
}
