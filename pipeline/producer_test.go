package pipeline_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// doors returns each way to send a message, by the name of the conversation that it sends to.
func (b *testBot) doors() map[string]func(ingest.Message) {
	t, ctx := b.t, b.t.Context()
	return map[string]func(ingest.Message){
		"http": func(m ingest.Message) {
			b.request("POST", "/v1/conversations/http/messages", messageJSON(m)).expect(t, 202, m.ID)
		},
		"service": func(m ingest.Message) {
			must(b.js.Conn().RequestWithContext(ctx, "turngate.turns.send", []byte(`{"conversation":"service",`+messageJSON(m)[1:])))
		},
		"publish": func(m ingest.Message) {
			must(b.js.Publish(ctx, "turngate.chat.publish", []byte(messageJSON(m)), jetstream.WithMsgID("publish:"+m.ID)))
		},
		"go": func(m ingest.Message) { must(must(ingest.NewProducer(b.js, "")).Send(ctx, "go", m)) },
	}
}

func messageJSON(m ingest.Message) string { return string(must(json.Marshal(m))) }

// asked returns the first call that has so many messages pending.
func (p puppet) asked(t *testing.T, messages int) call {
	t.Helper()
	for {
		if c := testkit.Receive(t, p); len(c.Pending) == messages {
			return c
		}
	}
}

func TestWrittenOrdersAndAgesMessagesAtEveryDoor(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	bot, now := start(t, pipeline.Config{Model: model, Quiet: atOnce}), time.Now()
	for conversation, send := range bot.doors() {
		send(ingest.Message{ID: "1", Text: "future", Written: now.Add(time.Hour)})
		send(ingest.Message{ID: "2", Text: "second", Written: now.Add(-time.Second)})
		send(ingest.Message{ID: "3", Text: "untimed"})
		send(ingest.Message{ID: "4", Text: "first", Written: now.Add(-73 * time.Hour)})
		burst := model.asked(t, 4)
		expectPrompt(t, burst.Turn, "user: future\n[written 3 days ago] first\nsecond\nuntimed")
		burst.answer("ok")
		expectReply(t, bot, conversation, "ok")

		send(ingest.Message{ID: "5", Text: "next", Written: now})
		next := model.asked(t, 1)
		expectPrompt(t, next.Turn, "user: future\nfirst\nsecond\nuntimed", "assistant: ok", "user: next")
		next.answer("")
	}
}

func TestAStaffReplyPausesOnceAtEveryDoor(t *testing.T) {
	t.Parallel()
	model, watcher := make(puppet), startObserver(t, nil)
	bot := start(t, watcher.watching(pipeline.Config{Model: model, StaffPause: 7 * time.Hour}))
	reply := ingest.Message{ID: "s", Text: "Sam here", Staff: true, Pause: true}
	for conversation, send := range bot.doors() {
		send(ingest.Message{ID: "1", Text: "help"})
		draft := model.next(t, "help")
		send(reply)
		testkit.Receive(t, draft.cancelled)
		watcher.expect(conversation, "message help", "pause").has(t, `"until"`, "a member of staff replied")
		watcher.expect(conversation, "message Sam here")
		settled(t, bot.js)
		timeline := must(bot.Admin().Timeline(t.Context(), conversation, admin.Page{}))
		if left := time.Until(timeline.Until).Round(time.Hour); timeline.State != "paused" || left != 7*time.Hour {
			t.Errorf("%s is %s for %v", conversation, timeline.State, left)
		}
		bot.request("GET", "/v1/conversations/"+conversation+"?turns=5", "").expect(t, 200, `"for":"7h0m0s"`)

		must(bot.Producer().Resume(t.Context(), conversation))
		send(reply)
		send(ingest.Message{ID: "2", Text: "thanks"})
		next := model.next(t, "thanks")
		expectPrompt(t, next.Turn, "user: help", "assistant: (staff): Sam here", "user: thanks")
		next.answer("")
	}
}

func TestTheObserverHearsThePauseOfADeletedStaffReply(t *testing.T) {
	t.Parallel()
	watcher := startObserver(t, nil)
	watcher.down.Store(true)
	bot := start(t, watcher.watching(pipeline.Config{}))
	must(bot.Send(t.Context(), "ann", ingest.Message{Text: "before", Context: true}))
	must(bot.Send(t.Context(), "ann", ingest.Message{ID: "s", Text: "oops", Staff: true, Pause: true}))
	must(bot.Producer().Delete(t.Context(), "ann", "s"))
	watcher.down.Store(false)
	watcher.expect("ann", "message before", "pause", "delete")
}

func TestWrittenAndPauseAreChecked(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Token: signingToken})
	for fields, want := range map[string]string{
		`"written":1700000000`: "RFC 3339", `"written":"2026-01-31 09:00"`: "RFC 3339", `"written":"9999-12-31T23:59:59-01:00"`: "RFC 3339",
		`"pause":true`: "only a staff reply", `"staff":true,"pause":"30m"`: "true or false",
	} {
		bot.request("POST", "/v1/conversations/ann/messages", `{"text":"hi",`+fields+`}`, bearer(signingToken)...).expect(t, 400, want)
		bot.request("POST", "/v1/turns/send", `{"conversation":"ann","text":"hi",`+fields+`}`, bearer(signingToken)...).expect(t, 400, want)
	}
	for _, fields := range []string{`"written":"2020-01-31T09:00:00Z"`, `"pause":true`} {
		bot.request("POST", "/v1/conversations/ann/messages", `{"text":"hi",`+fields+`}`, bearer(bot.mint("ann", "1h"))...).expect(t, 403, "cannot set")
	}
}

func TestAProducersTimeDoesNotMakeItAChatService(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Quiet: atOnce})
	must(bot.Send(t.Context(), "telegram:7", ingest.Message{Text: "hi", Written: time.Now(), Metadata: []byte(`{"channel":"telegram","chat":"7"}`)}))
	if receipts := recorded[journal.Receipt](t, bot.js, "telegram=3A7"); len(receipts) != 1 || receipts[0].Result != journal.Delivered {
		t.Errorf("the receipts are %+v", receipts)
	}
}

func TestWhatWasPublishedBeforeAnUpgradeKeepsItsMeaning(t *testing.T) {
	t.Parallel()
	ctx, model := t.Context(), make(puppet)
	config := pipeline.Config{NATSURL: testkit.Server(t), Model: model, Quiet: atOnce}
	js := testkit.Connect(t, config.NATSURL)
	testkit.OK(t, start(t, config).Close())
	released := must(js.Stream(ctx, "TURNGATE_CHAT")).CachedInfo().Config
	delete(released.Metadata, "turngate.format3_since")
	must(js.UpdateStream(ctx, released))
	must(js.Publish(ctx, "turngate.chat.ann", []byte(`{"text":"Hello","author":"Sam","staff":true,"pause":true}`)))
	must(js.Publish(ctx, "turngate.chat.ann", []byte(`{"text":"a","written":"2020-01-02T00:00:00Z"}`)))
	must(js.Publish(ctx, "turngate.chat.ann", []byte(`{"text":"b","written":"2020-01-01T00:00:00Z"}`)))

	for range 2 { // The second start must not move the mark.
		bot := start(t, config)
		if got := model.asked(t, 2).Text(); got != "a\nb" {
			t.Errorf("the model was asked %q", got)
		}
		if timeline := must(bot.Admin().Timeline(ctx, "ann", admin.Page{})); timeline.Paused {
			t.Error("the timeline shows a pause")
		}
		if timeline := must(must(admin.New(js, "")).Timeline(ctx, "ann", admin.Page{})); timeline.Paused {
			t.Error("another program's timeline shows a pause")
		}
		testkit.OK(t, bot.Close())
	}
}

func TestAnEditIsDroppedAfterANewerOne(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	bot, now := start(t, pipeline.Config{Model: model, Quiet: atOnce}), time.Now()
	must(bot.Send(t.Context(), "ann", ingest.Message{ID: "m", Text: "one", Context: true}))
	must(bot.Producer().EditAt(t.Context(), "ann", "m", "future", now.Add(time.Hour)))
	must(bot.Producer().EditAt(t.Context(), "ann", "m", "three", now))
	older := fmt.Sprintf(`{"text":"two","written":%q}`, now.Add(-time.Second).Format(time.RFC3339))
	bot.request("PATCH", "/v1/conversations/ann/messages/m", older).expect(t, 202, `"duplicate":true`)
	bot.Say("ann", "so?")
	expectPrompt(t, model.next(t, "so?").Turn, "user: three\nso?")
}

func TestAnOwnChannelGetsTheApologyAndTheLoopGuard(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{OwnChannel: true, Quiet: atOnce, LoopLimit: 1, Model: responder.ModelFunc(failing)})
	bot.Say("ann", "ping")
	if reply := bot.Reply("ann"); !reply.Failed || !strings.HasPrefix(reply.Text, "Sorry") {
		t.Errorf("got %+v", reply)
	}
	bot.Say("ann", "ping")
	settled(t, bot.js)
	bot.request("GET", "/v1/conversations/ann", "").expect(t, 200, `"state":"paused"`)
}

func TestAnOwnChannelsErasedMessageStaysOutAfterARestart(t *testing.T) {
	t.Parallel()
	config := pipeline.Config{OwnChannel: true, DataDir: t.TempDir()}
	const path, message = "/v1/conversations/ann/messages", `{"id":"m1","text":"secret","context":true}`
	large := messageJSON(ingest.Message{ID: "m2", Context: true, Attachments: []ingest.Attachment{{Type: "audio/ogg", Data: make([]byte, 700<<10)}}})
	bot := start(t, config)
	bot.request("POST", path, large).expect(t, 202, `"duplicate":false`)
	bot.request("POST", path, message).expect(t, 202, `"duplicate":false`)
	bot.request("POST", path, message).expect(t, 202, `"duplicate":true`)
	testkit.OK(t, bot.Admin().Erase(t.Context(), "ann"))
	testkit.OK(t, bot.Close())
	bot = start(t, config)
	bot.request("POST", path, message).expect(t, 409, "removed")
	bot.request("POST", path, large).expect(t, 409, "removed")
}
