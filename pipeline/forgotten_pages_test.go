package pipeline_test

import (
	"context"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// agreeing quotes no message, so that any text of one that a test finds has come from the message itself.
var agreeing = responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
	return responder.Answer{Text: "Noted."}, nil
})

func (b *testBot) converse(m ingest.Message) ingest.Ack {
	ack := must(b.Send(b.t.Context(), "ann", m))
	b.Reply("ann")
	return ack
}

func TestPagesFollowEditsAndDeletes(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: agreeing})
	early := bot.openStream("GET", annMessages, "")
	must(bot.Send(t.Context(), "ann", ingest.Message{ID: "hidden", Text: "hidden", Staff: true}))
	bot.converse(ingest.Message{ID: "m1", Text: "secret one"})
	early.await("Noted.")
	cursor := early.lastID
	bot.converse(ingest.Message{ID: "m2", Text: "secret two", Attachments: []ingest.Attachment{{Type: "text/plain", Name: "secret.txt"}}})
	early.await("Noted.")

	bot.request("PATCH", annMessages+"/hidden", `{"text": "hidden still"}`).expect(t, 202, "")
	bot.request("PATCH", annMessages+"/m1", `{"text": "secret again"}`).expect(t, 202, "")
	early.await(`"id":"m1","text":"secret again"`)
	bot.request("PATCH", annMessages+"/m1", `{"text": "final"}`).expect(t, 202, "")
	bot.request("DELETE", annMessages+"/hidden", "").expect(t, 202, "")
	bot.request("DELETE", annMessages+"/m2", "").expect(t, 202, "")
	bot.request("PATCH", annMessages+"/m2", `{"text": "secret late"}`).expect(t, 202, "")
	bot.converse(ingest.Message{ID: "m3", Text: "last"})

	fresh, resumed := bot.openStream("GET", annMessages, ""), bot.openStream("GET", annMessages, "", "Last-Event-ID", cursor)
	fresh.await(`"id":"m1","text":"final"`)
	for _, page := range []*pageStream{early, fresh, resumed} {
		page.await(`"event":"edit"`)
		page.await(`"event":"delete"`)
		page.await(`"text":"last"`)
		page.expectNone("hidden", "secret late", "clear")
		if !strings.Contains(page.seen, `"id":"m1","text":"final"`) || !strings.Contains(page.seen, `"id":"m2","text":""`) {
			t.Errorf("the stream has:\n%s", page.seen)
		}
	}
	fresh.expectNone("secret")
	resumed.expectNone("secret")
}

func TestAPageGetsNoEditOfAHiddenMessageByTakingItsID(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Token: signingToken, Quiet: atOnce, Model: agreeing})
	ann := bearer(bot.mint("ann", "1h"))
	must(bot.Send(t.Context(), "ann", ingest.Message{ID: "note", Text: "hidden", Staff: true}))
	bot.request("POST", annMessages, `{"id": "note", "text": "mine"}`, ann...).expect(t, 202, "")
	bot.Reply("ann")
	must(bot.Producer().Edit(t.Context(), "ann", "note", "hidden still"))
	page := bot.openStream("GET", annMessages, "", ann...)
	page.await(`"event":"delete"`)
	page.expectNone("hidden")
}

func TestAnEraseClearsPages(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: agreeing})
	open := bot.openStream("GET", annMessages, "")
	bot.converse(ingest.Message{Text: "before"})
	open.await("Noted.")
	cursor := open.lastID
	bot.request("DELETE", "/v1/conversations/ann", "").expect(t, 204, "")
	open.await(`"event":"clear"`)
	bot.converse(ingest.Message{Text: "afterwards"})
	open.await("afterwards")

	resumed := bot.openStream("GET", annMessages, "", "Last-Event-ID", cursor)
	resumed.await(`"event":"clear"`)
	resumed.await("afterwards")
	resumed.expectNone("before")
}

func TestAPageGetsNothingFromBeforeAnUnfinishedErase(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: agreeing})
	bot.converse(ingest.Message{Text: "before"})
	log := journal.Log{JetStream: bot.js, Namespace: names.Default}
	must(intake.Direct(log).Control(t.Context(), "ann", journal.Control{Kind: journal.Reset, All: true}))
	must(bot.Send(t.Context(), "ann", ingest.Message{Text: "afterwards"}))
	page := bot.openStream("GET", annMessages, "")
	page.await("afterwards")
	page.expectNone("before", "Noted.")
}

func TestAWaitEndsOnceItsMessageIsGone(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Model: make(puppet)})
		waiting := bot.begin(annMessages+"?wait=1m", `{"text": "a"}`)
		time.Sleep(time.Second)
		// This is what a request finds that has missed the outcome of an erase's stop.
		testkit.OK(t, must(bot.js.Stream(t.Context(), names.Namespace(names.Default).ChatStream())).Purge(t.Context()))
		time.Sleep(5 * time.Second)
		testkit.Receive(t, waiting).expect(t, 200, `"result":"stopped"`)
	})
}

func TestOperatorsSeeNothingThatWasDeletedOrReplaced(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: agreeing})
	voice := bot.converse(ingest.Message{
		ID: "m1", Text: "secret", Metadata: []byte(`{}`), Attachments: []ingest.Attachment{{Type: "audio/ogg", Name: "secret.ogg", Data: []byte("sound")}},
	})
	bot.converse(ingest.Message{ID: "m2", Text: "secret"})
	settled(t, bot.js)
	log := journal.Log{JetStream: bot.js, Namespace: names.Default}
	must(log.Append(t.Context(), "ann", journal.Transcript{Message: voice.Seq, Text: "secret"}, must(log.Tail(t.Context(), "ann"))))
	file := fmt.Sprintf("/v1/conversations/ann/files/%d-0", voice.Seq)
	bot.request("GET", file, "").expect(t, 200, "sound")
	must(bot.Producer().Edit(t.Context(), "ann", "m1", "secret again"))
	must(bot.Producer().Edit(t.Context(), "ann", "m2", "secret again"))
	bot.converse(ingest.Message{ID: "m3", Text: "kept"})
	must(bot.Producer().Delete(t.Context(), "ann", "m1"))
	must(bot.Producer().Edit(t.Context(), "ann", "m2", "final"))

	bot.request("GET", file, "").expect(t, 404, "deleted")
	_, err := bot.File(t.Context(), "ann", path.Base(file))
	expectError(t, err, "deleted")
	for _, read := range []func(context.Context, string, admin.Page) (admin.Timeline, error){bot.Admin().Timeline, bot.Admin().Turns} {
		var shown string
		for page, more := (admin.Page{Limit: 1}), true; more; more = page.Before > 0 {
			timeline := must(read(t.Context(), "ann", page))
			for _, event := range timeline.Events {
				shown += fmt.Sprintln(event.Kind, event.Summary, string(event.Entry), event.Deleted, event.Edited)
			}
			page.Before = timeline.Next
		}
		for _, want := range []string{`{"id":"m1","text":""} true false`, `m2: final (edited) {"id":"m2","text":"final"} false true`, "m3: kept", "transcript"} {
			if !strings.Contains(shown, want) || strings.Contains(shown, "secret") {
				t.Fatalf("want %q and no secret in:\n%s", want, shown)
			}
		}
	}
}
