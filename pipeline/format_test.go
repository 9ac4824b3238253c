package pipeline_test

import (
	"archive/zip"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

var keepFolder = flag.String("keep-folder", "", "save the data folder of this format as a new zip file, for later releases to open")

// TestStoredFoldersOpenWhole holds this code to the folder of every released format, and to its own.
func TestStoredFoldersOpenWhole(t *testing.T) {
	t.Parallel()
	t.Run("today's", func(t *testing.T) {
		dir := writeFolder(t)
		if *keepFolder != "" {
			file := must(os.OpenFile(*keepFolder, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644))
			archive := zip.NewWriter(file)
			testkit.OK(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close()))
		}
		openFolder(t, dir, stream.Format)
	})
	released := must(filepath.Glob("testdata/format-*.zip"))
	if len(released) == 0 {
		t.Fatal("no stored folders")
	}
	for _, path := range released {
		t.Run(path, func(t *testing.T) {
			dir, archive := t.TempDir(), must(zip.OpenReader(path))
			testkit.OK(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
			openFolder(t, dir, must(strconv.Atoi(strings.Trim(filepath.Base(path), "format-.zip"))))
		})
	}
}

func writeFolder(t *testing.T) (dir string) {
	dir, ctx, model := t.TempDir(), t.Context(), make(puppet)
	bot := pipelinetest.Start(t, pipeline.Config{DataDir: dir, Model: booking(model), Quiet: atOnce, Receiver: responder.ReceiverFunc(func(_ context.Context, r responder.Reply) error {
		return map[string]error{"owed": errors.New("down"), "bounced": responder.Permanent(errors.New("gone"))}[r.Conversation]
	})})
	turn := func(conversation, text, reply string) {
		must(bot.Send(ctx, conversation, ingest.Message{ID: text, Text: text}))
		model.next(t, text).answer(reply)
	}
	for _, text := range []string{"1", "2", "3", "4"} {
		turn("long", text, longReply+text)
		bot.Reply("long")
	}
	turn("Änn/1", "hi", "Hello")
	bot.Reply("Änn/1")
	turn("bounced", "q", "bounced reply")
	must(bot.Producer().Edit(ctx, "Änn/1", "hi", "good day"))
	must(bot.Send(ctx, "Änn/1", ingest.Message{Text: "Welcome", Author: "Sam", Staff: true}))
	must(bot.Producer().Pause(ctx, "paused", 0))
	settled(t, testkit.Connect(t, bot.NATSURL()))

	turn("owed", "q", "owed reply")
	testkit.Eventually(t, "a failed delivery", func() bool { return must(bot.Admin().Timeline(ctx, "owed", admin.Page{})).State == "retrying" })
	bot.Say("claimed", "book it")
	testkit.OK(t, model.next(t, "book it").Claim(ctx))
	must(bot.Send(ctx, "Änn/1", ingest.Message{ID: "p", Text: "this one", Metadata: []byte(`{"n":1}`), Attachments: []ingest.Attachment{{Type: "image/png", Data: []byte{1, 2}}}}))
	model.next(t, "[attached: image/png] this one")

	g := bot.Gate()
	first := must(g.Create(ctx, "plans/ü.md", []byte("\uFEFFone\r\n"), gate.Options{Agent: "ann", Tokens: new(7)}))
	must(g.Append(ctx, "plans/ü.md", []byte("two\xff"), gate.Options{Agent: "bob"}))
	_, err := g.Put(ctx, "plans/ü.md", nil, gate.Options{Base: first.Version, Agent: "cy", Tokens: new(5)})
	expectError(t, err, "version")
	must(g.Delete(ctx, "gone", gate.Options{Base: must(g.Create(ctx, "gone", []byte("was"), gate.Options{})).Version}))
	testkit.OK(t, g.Release(ctx, "plans/ü.md", must(g.Reserve(ctx, "plans/ü.md", "ann", time.Minute)).Token))
	must(g.Create(ctx, "long", []byte(longPlan), gate.Options{}))
	must(g.Append(ctx, "long", []byte(longReply), gate.Options{}))
	must(g.Append(ctx, "long", []byte("\xff"), gate.Options{}))
	writeEffects(t, bot)
	writeFormat3(t, bot)
	testkit.OK(t, bot.Close())
	return dir
}

var longReply, longPlan = strings.Repeat("Sure. ", 200), strings.Repeat("A line of the long plan.\n", 100)

func openFolder(t *testing.T, dir string, format int) {
	model := make(puppet)
	bot := pipelinetest.Start(t, pipeline.Config{DataDir: dir, Model: booking(model), Quiet: atOnce, Retention: new(time.Duration(0))})
	get := func(path string) response { return request(t, "GET", bot.URL()+"/v1/"+path, "") }
	pending := model.next(t, "[attached: image/png] this one")
	expectPrompt(t, pending.Turn, "user: good day", "assistant: Hello\nSam (staff): Welcome", "user: [attached: image/png] this one")
	pending.answer("Nice")
	if reply := expectReply(t, bot, "Änn/1", "Nice"); string(reply.Metadata) != `{"n":1}` || string(pending.Pending[0].Attachments[0].Data) != "\x01\x02" {
		t.Errorf("got %+v for %+v", reply, pending.Pending)
	}
	expectReply(t, bot, "owed", "owed reply")
	settled(t, testkit.Connect(t, bot.NATSURL()))
	get("conversations/paused").expect(t, 200, `"state":"paused"`)
	get("conversations/claimed").expect(t, 200, "the last turn failed: the turn was claimed")
	bounced := must(bot.Admin().Failures(t.Context(), admin.Page{})).Failures[1]
	testkit.OK(t, bot.Admin().Retry(t.Context(), "bounced", bounced.Seq))
	expectReply(t, bot, "bounced", "bounced reply")

	get("docs/plans/ü.md").expect(t, 200, "\uFEFFone\r\ntwo\xff")
	current := must(bot.Gate().Get(t.Context(), "plans/ü.md")).Version
	get(fmt.Sprint("docs/plans/ü.md?version=", current-1)).expect(t, 200, "\uFEFFone\r\n")
	get("docs/gone").expect(t, 404, "was deleted")
	get("stats?prefix=plans/").expect(t, 200, `"attempts":3,"accepted":1,"merged":1,"refused":1,"conflicts":1,"conflict_rate":0.3333333333333333,"tokens":12,"tokens_wasted":5`)
	request(t, "PUT", bot.URL()+"/v1/docs/plans/ü.md", "three", "If-Match", fmt.Sprintf(`"%d"`, current)).expect(t, 200, "three")
	if format < 2 {
		return
	}

	// These are stored as changes.
	get("docs/long").expect(t, 200, longPlan+longReply+"\xff")
	if recorded[journal.Outcome](t, testkit.Connect(t, bot.NATSURL()), "long")[2].Growth == nil {
		t.Error("the folder has no history that is stored as its growth")
	}
	bot.Say("long", "5")
	var want []string
	for _, text := range []string{"1", "2", "3", "4"} {
		want = append(want, "user: "+text, "assistant: "+longReply+text)
	}
	expectPrompt(t, model.next(t, "5").Turn, append(want, "user: 5")...)
	openEffects(t, bot, model)
	if format >= 3 {
		openFormat3(t, bot, model)
	}
}

// booking answers "book" with every effect and "a human" with a handover, and leaves the rest to a puppet.
func booking(rest puppet) responder.ModelFunc {
	return func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		if turn.Wake != nil { // A stored folder's wake-up comes due one day.
			return responder.Answer{}, nil
		}
		if turn.Pending[0].Text == "a human" {
			return responder.Answer{Text: "One moment.", Memory: []byte(handoverMemory), Effects: &responder.Effects{Pause: &responder.Pause{}}}, nil
		}
		if turn.Text() != "book" {
			return rest.Answer(ctx, turn)
		}
		writes := []gate.Write{{Operation: gate.OpCreate, Path: "tables/7", Content: []byte("eve")}, {Operation: gate.OpCreate, Path: "draft", Content: []byte("menu")}}
		return responder.Answer{
			Text: "Booked.", Extras: &responder.Extras{Buttons: []responder.Button{{ID: "no", Title: "Cancel"}}},
			Effects: &responder.Effects{State: []byte(`{"party":4}`), Commit: &gate.Commit{Writes: writes}, Wake: &responder.Wake{After: 365 * 24 * time.Hour, Note: "ask"}},
		}, nil
	}
}

func writeEffects(t *testing.T, bot *pipelinetest.Bot) {
	bot.Say("eve", "book")
	bot.Reply("eve")
	must(bot.Producer().Say(t.Context(), "eve", ingest.Saying{Role: responder.Staff, Author: "Sam", Text: "See you."}))
	bot.Reply("eve")
	testkit.Eventually(t, "the receipt", func() bool { return must(bot.Admin().Timeline(t.Context(), "eve", admin.Page{})).State == "idle" })
	must(bot.Gate().Move(t.Context(), "draft", "menu", gate.Options{}))
}

func openEffects(t *testing.T, bot *pipelinetest.Bot, model puppet) {
	get := func(path string) response { return request(t, "GET", bot.URL()+"/v1/"+path, "") }
	get("docs/tables/7").expect(t, 200, "eve")
	get("docs/menu").expect(t, 200, "menu")
	if trail := must(bot.Gate().Log(t.Context(), "menu", 0, 0)).Entries; trail[len(trail)-1].Path != "draft" {
		t.Errorf("the history from before the move is %+v", trail)
	}
	for _, stored := range []string{`"kind":"prepare"`, `"title":"Cancel"`, `"note":"ask"`} {
		get("conversations/eve").expect(t, 200, stored)
	}
	bot.Say("eve", "thanks")
	turn := model.next(t, "thanks").Turn
	if expectPrompt(t, turn, "user: book", "assistant: Booked.\nSam (staff): See you.", "user: thanks"); string(turn.State) != `{"party":4}` {
		t.Errorf("the state is %s", turn.State)
	}
}
