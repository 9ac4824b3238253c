package pipeline_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/stream"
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
	bot := start(t, pipeline.Config{DataDir: dir, Quiet: atOnce, ModelRetryFor: new(time.Duration(0)), Model: model})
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

func TestARetriedWebhookDoesNotBringAnErasedMessageBack(t *testing.T) {
	t.Parallel()
	telegram := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"ok":true,"result":{}}`) }))
	t.Cleanup(telegram.Close)
	config := pipeline.Config{DataDir: t.TempDir(), Quiet: slowWindow, TelegramToken: "1:token", TelegramWebhookSecret: "secret", TelegramAPIURL: telegram.URL}
	bot, ctx := start(t, config), t.Context()
	post := func(kind string, id int, text string) {
		update := fmt.Sprintf(`{"update_id":%d,%q:{"message_id":%[1]d,"date":%[3]d,"from":{"id":7},"chat":{"id":7,"type":"private"},"text":%[4]q}}`, id, kind, time.Now().Unix(), text)
		bot.request("POST", "/channels/telegram", update, "X-Telegram-Bot-Api-Secret-Token", "secret").expect(t, http.StatusOK, "")
	}
	postSecrets := func() {
		post("message", 1, "SECRET")
		post("edited_message", 1, "SECRET, edited")
	}
	postSecrets()
	testkit.OK(t, bot.Admin().Erase(ctx, must(bot.Admin().Conversations(ctx, admin.Page{})).Conversations[0].ID))
	postSecrets()
	testkit.OK(t, bot.Close())

	bot = start(t, config)
	sweep(t, bot.js, time.Now().Add(-time.Hour))
	postSecrets()
	post("message", 2, "a new one")
	if old, fresh := testkit.CopiesIn(t, config.DataDir, "SECRET"), testkit.CopiesIn(t, config.DataDir, "a new one"); old > 0 || fresh == 0 {
		t.Errorf("there are %d copies of the erased message, and %d of the new one", old, fresh)
	}
	sweep(t, bot.js, time.Now())
	if kept := must(stream.CountSubjects(ctx, bot.js, "TURNGATE_CHAT", "turngate.chat.note.erased.*")); kept > 0 {
		t.Errorf("%d ids have outlasted retention", kept)
	}
}

func TestAPageIsRefusedTheIDOfAnErasedMessage(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Token: signingToken, Quiet: atOnce})
	page := bearer(bot.mint("ann", "1h"))
	const message = `{"id": "m1", "text": "hi"}`
	bot.request("POST", "/v1/conversations/ann/messages", message, page...).expect(t, 202, "m1")
	testkit.OK(t, bot.Admin().Erase(t.Context(), "ann"))
	bot.request("POST", "/v1/conversations/ann/messages", message, page...).expect(t, 409, "new id")
}
