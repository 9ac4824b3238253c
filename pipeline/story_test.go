package pipeline_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

// lagging returns a bot whose observer takes its first event, which the call sends, only once catchUp is called.
func lagging(t *testing.T) (bot *testBot, o *observer, catchUp func()) {
	held, released := make(chan struct{}), make(chan struct{})
	o = startObserver(t, func(r *http.Request, e observed) int {
		if e.String() == "message first" {
			close(held)
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
		return http.StatusOK
	})
	bot = start(t, o.watching(pipeline.Config{Model: agreeing}))
	bot.converse(chat.Message{Text: "first"})
	testkit.Receive(t, held)
	return bot, o, func() { close(released) }
}

func TestAnObserverThatLagsGetsNothingThatWasDeleted(t *testing.T) {
	t.Parallel()
	bot, o, catchUp := lagging(t)
	ctx, log := t.Context(), journal.Log{JetStream: bot.js, Namespace: names.Default}
	voice := bot.converse(chat.Message{ID: "m", Text: "secret", Attachments: []chat.Attachment{{Type: "audio/ogg", Data: []byte("sound")}}})
	settled(t, bot.js)
	must(log.Append(ctx, "ann", journal.Transcript{Message: voice.Seq, Text: "secret"}, must(log.Tail(ctx, "ann"))))
	must(bot.Producer().Edit(ctx, "ann", "m", "secret again"))
	must(bot.Producer().Delete(ctx, "ann", "m"))
	bot.converse(chat.Message{Text: "kept"})
	catchUp()
	o.expect("ann", "message first", "reply Noted.", "reply Noted.", "delete", "message kept")
}

func TestAnObserverThatLagsGetsNothingFromBeforeAnUnfinishedErase(t *testing.T) {
	t.Parallel()
	bot, o, catchUp := lagging(t)
	bot.converse(chat.Message{Text: "secret"})
	log := journal.Log{JetStream: bot.js, Namespace: names.Default}
	must(intake.Direct(log).Control(t.Context(), "ann", journal.Control{Kind: journal.Reset, All: true}))
	bot.converse(chat.Message{Text: "afterwards"})
	catchUp()
	o.expect("ann", "message first", "message afterwards", "reply Noted.")
}

func TestASayThatWaitedAcrossABurstIsInItsOwnTurn(t *testing.T) {
	t.Parallel()
	ctx, model := t.Context(), make(puppet)
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: model})
	bot.Say("ann", "a")
	model.next(t, "a")
	must(bot.Producer().Say(ctx, "ann", chat.Say{Role: chat.Staff, Text: "said"}))
	bot.Say("ann", "b")
	model.next(t, "a\nb").answer("answered")
	expectReply(t, bot, "ann", "answered")
	expectReply(t, bot, "ann", "said")
	settled(t, bot.js)
	if recorded[journal.Outcome](t, bot.js, "ann")[0].Unsaid == 0 {
		t.Fatal("the say did not wait")
	}
	for _, limit := range []int{1, 20} {
		var told []string
		for page, more := (admin.Page{Limit: limit}), true; more; more = page.Before > 0 {
			timeline := must(bot.Admin().Turns(ctx, "ann", page))
			for _, turn := range slices.Backward(timeline.Turns) {
				var texts []string
				for _, step := range turn.Steps {
					texts = append(texts, step.Text)
				}
				told = append(told, fmt.Sprint(strings.Fields(strings.Join(texts, " ")), " ", turn.Reply.Text))
			}
			page.Before = timeline.Next
		}
		if want := []string{"[said] said", "[a b] answered"}; !slices.Equal(told, want) {
			t.Errorf("pages of %d have %q, want %q", limit, told, want)
		}
	}
}
