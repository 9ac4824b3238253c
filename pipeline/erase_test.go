package pipeline_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

func TestAnEraseOverwritesWhatRetentionHadRemoved(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	model := responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		if turn.Text() == "fail" {
			return responder.Answer{}, errors.New("no answer for " + turn.Conversation)
		}
		return responder.Answer{Text: turn.Text()}, nil
	})
	bot := start(t, pipeline.Config{DataDir: dir, Quiet: atOnce, ModelAttempts: 1, Model: model})
	turns := func(texts ...string) {
		for _, text := range texts {
			for _, conversation := range []string{"SECRET-id", "kept-id"} {
				bot.Say(conversation, strings.Replace(text, "?", conversation, 1))
			}
			settled(t, bot.js)
		}
	}
	turns("old words of ?", "fail", "more words of ?")
	cutoff := time.Now()
	turns("new words of ?", "fail")
	sweep(t, bot.js, cutoff)
	kept := testkit.CopiesIn(t, dir, "words of kept-id")

	testkit.OK(t, must(admin.New(bot.js, "")).Erase(ctx, "SECRET-id"))
	if left, others := testkit.CopiesIn(t, dir, "SECRET"), testkit.CopiesIn(t, dir, "words of kept-id"); left > 0 || others != kept || kept == 0 {
		t.Errorf("%d copies are left, and %d of the %d of another conversation", left, others, kept)
	}
}

func TestAPurgeOverwritesWhatRetentionHadRemoved(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	bot := start(t, pipeline.Config{DataDir: dir})
	g := must(gate.New(bot.js, gate.Config{}))
	must(g.Create(ctx, "other", []byte("kept"), gate.Options{}))
	draft := must(g.Create(ctx, "draft", []byte("SECRET 1"), gate.Options{}))
	moved := must(g.Move(ctx, "draft", "plan", gate.Options{Base: draft.Version}))
	second := must(g.Put(ctx, "plan", []byte("SECRET 2"), gate.Options{Base: moved.Version}))
	must(g.Delete(ctx, "plan", gate.Options{Base: second.Version}))
	must(g.Create(ctx, "plan", []byte("harmless"), gate.Options{}))
	sweep(t, bot.js, time.Now())
	before := testkit.CopiesIn(t, dir, "SECRET")

	testkit.OK(t, g.Purge(ctx, "plan"))
	if left := testkit.CopiesIn(t, dir, "SECRET"); left > 0 || before == 0 {
		t.Errorf("%d of %d copies are left", left, before)
	}
	bot.request("GET", "/v1/docs/other", "").expect(t, 200, "kept")
}

func TestAnOutsideServerOverwritesWhatItRemoves(t *testing.T) {
	t.Parallel()
	node := configured(t, "", "")
	bot := pipelinetest.Start(t, pipeline.Config{NATSURL: node.ClientURL(), Quiet: atOnce})
	bot.Say("ann", "SECRET")
	bot.Reply("ann")
	before := testkit.CopiesIn(t, node.StoreDir(), "SECRET")
	testkit.OK(t, bot.Admin().Erase(t.Context(), "ann"))
	if left := testkit.CopiesIn(t, node.StoreDir(), "SECRET"); left > 0 || before == 0 {
		t.Errorf("%d of %d copies are left", left, before)
	}
}

func TestTheIDOfAnErasedMessageIsRefused(t *testing.T) {
	t.Parallel()
	bot, ctx := start(t, pipeline.Config{Quiet: atOnce}), t.Context()
	const message, say = `{"id": "m1", "text": "hi"}`, `{"id": "m1", "role": "staff", "text": "hi"}`
	for _, duplicate := range []string{`"duplicate":false`, `"duplicate":true`} {
		bot.request("POST", "/v1/conversations/ann/messages", message).expect(t, 202, duplicate)
		bot.request("POST", "/v1/conversations/ann/say", say).expect(t, 202, duplicate)
	}
	testkit.OK(t, bot.Admin().Erase(ctx, "ann"))
	must(bot.Send(ctx, "ann", ingest.Message{ID: "m2", Text: "anew"}))

	bot.request("POST", "/v1/conversations/ann/messages", message).expect(t, 409, "new id")
	bot.request("POST", "/v1/conversations/ann/messages?wait=1m", message).expect(t, 409, "new id")
	bot.request("POST", "/v1/conversations/ann/say", say).expect(t, 409, "new id")
	bot.request("PATCH", "/v1/conversations/ann/messages/m1", `{"text": "hello"}`).expect(t, 404, "m1")
	answer := must(bot.js.Conn().Request("turngate.turns.send", []byte(`{"conversation": "ann", "id": "m1", "text": "hi"}`), testkit.Patience))
	if code := answer.Header.Get("Nats-Service-Error-Code"); code != "409" {
		t.Errorf("the NATS service answered %s: %s", code, answer.Data)
	}
	if _, err := must(ingest.NewProducer(bot.js, "")).Send(ctx, "ann", ingest.Message{ID: "m1", Text: "hi"}); !errors.Is(err, ingest.ErrErased) {
		t.Errorf("a producer got %v", err)
	}
}

func TestAProducerThatMayOnlyPublishCanStillRepeatAMessage(t *testing.T) {
	t.Parallel()
	node := configured(t, "", documentedUsers(t))
	pipelinetest.Start(t, pipeline.Config{NATSURL: urlFor("worker", node)})
	producer := must(ingest.NewProducer(testkit.Connect(t, urlFor("producer", node)), ""))
	message := ingest.Message{ID: "m1", Text: "hi"}
	must(producer.Send(t.Context(), "ann", message))
	if ack, err := producer.Send(t.Context(), "ann", message); err != nil || !ack.Duplicate {
		t.Errorf("the repeat got %+v, %v", ack, err)
	}
}

func TestAnEraseWaitsOutTheLeaseOfAFrozenWorker(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Quiet: atOnce})
		frozen := kv.Lease{Holder: "frozen", Expires: time.Now().Add(8 * time.Second)}
		must(bot.js.Publish(t.Context(), "$KV.turngate_leases.ann", must(json.Marshal(frozen))))
		testkit.OK(t, bot.Admin().Erase(t.Context(), "ann"))
		if early := time.Until(frozen.Expires); early > 0 || early < -time.Second {
			t.Errorf("the erase ended %v before the lease", early)
		}
	})
}
