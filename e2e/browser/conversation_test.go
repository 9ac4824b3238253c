package browser

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

var echo = responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
	return responder.Answer{Text: "re: " + turn.Text()}, nil
})

// heldUntil echoes once release is closed, so that a test can look at a call in flight.
func heldUntil(release <-chan struct{}) responder.ModelFunc {
	return func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		select {
		case <-release:
			return echo(ctx, turn)
		case <-ctx.Done():
			return responder.Answer{}, ctx.Err()
		}
	}
}

const annsPage = "/#/conversation?id=ann"

func TestThePlaygroundDrawsABurstAsItHappens(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	bot := pipelinetest.Start(t, pipeline.Config{Model: heldUntil(release)})
	page := open(t, bot.URL())
	page.see(".notice", "No conversations yet")
	page.press(".notice a", "playground")
	page.press("button", "Play a burst")
	page.see(".transcript", "make that five")
	page.see(".shape.discarded", "a newer message arrived")
	page.see(".shape.call.running", "drafting")
	drafting := evaluate[string](page, "document.querySelector('.shape.running')?.textContent ?? ''")
	page.until("(e => e && e.textContent !== " + literal(drafting) + ")(document.querySelector('.shape.running'))")

	close(release)
	page.see(".transcript .bot", "re: hi\nI need a table\nfor four\nsorry, make that five")
	page.see(".facts", "tokens wasted: about ")
	for _, shape := range []string{"message", "window", "call:not(.running)", "commit", "delivered:not(.running)"} {
		page.see(".shape."+shape, "")
	}
	page.see(".steps", "A draft was discarded: a newer message arrived")

	page.enter("text", "thanks")
	page.see(".turn:first-of-type .bot", "re: thanks")
	page.until("document.activeElement.name === 'text' && document.activeElement.value === ''")
	page.expectToFitAPhone()
}

func TestThePlaygroundShowsAPreviewAndTakesItBack(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{Quiet: new(time.Second), Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		if turn.Text() == "start" {
			return responder.Answer{Text: "ready", Effects: &responder.Effects{State: []byte(`{"n":1}`)}}, nil
		}
		turn.Preview("<b>" + turn.Pending[len(turn.Pending)-1].Text)
		<-ctx.Done()
		return responder.Answer{}, ctx.Err()
	})})
	page := open(t, bot.URL()+"/#/playground")
	page.enter("text", "start")
	page.see(".transcript", `stored its state: {"n":1}`)
	page.enter("text", "first")
	page.see(".preview", "<b>first")
	page.enter("text", "second")
	page.see(".preview", "<b>second")
	page.until("!document.querySelector('.preview').textContent.includes('first')")
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	const markup = `</script><img src=x onerror="document.title='broken'"><b>&amp;`
	const name = "<img src=x>"
	bot := pipelinetest.Start(t, pipeline.Config{Model: echo})
	ids := []string{markup, "..", "a/../b?c=d&page=1#e%2F +", "чат:😀" + strings.Repeat("w", 200)}
	for _, id := range ids {
		_, err := bot.Send(t.Context(), id, ingest.Message{Text: markup + id, Author: name})
		testkit.OK(t, err)
	}
	page := open(t, bot.URL())
	for _, id := range ids {
		page.until("(e => (e?.click(), e))([...document.querySelectorAll('td a')].find(a => a.textContent === " + literal(name+" "+id) + "))")
		page.see(".transcript .bot", markup+id)
		page.see(".chart", markup)
		page.until("document.querySelector('h1 small').textContent === " + literal(id) + " && !document.querySelector('main :is(img, b, script)')")
		page.expectToFitAPhone()
		page.press("a", "All conversations")
	}
}

func TestAnOperatorPausesResumesAndRetries(t *testing.T) {
	t.Parallel()
	var modelWorks, receiverWorks atomic.Bool
	bot := pipelinetest.Start(t, pipeline.Config{
		Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
			if !modelWorks.Load() {
				return responder.Answer{}, responder.Permanent(errors.New("no credit"))
			}
			return echo(ctx, turn)
		}),
		Receiver: responder.ReceiverFunc(func(context.Context, responder.Reply) error {
			if !receiverWorks.Load() {
				return responder.Permanent(errors.New("blocked"))
			}
			return nil
		}),
	})
	bot.Say("ann", "hello")
	page := open(t, bot.URL(), "409")
	page.press("tbody a", "ann")
	page.see(".why", "no credit")

	page.press(".state button", "Pause")
	page.see(".state .badge", "paused")
	page.until("document.activeElement.textContent === 'Pause'")
	page.press(".turn button", "Retry")
	page.see("#toast", "resume it first")
	page.press(".state button", "Resume")
	page.see(".state .badge", "failed")

	modelWorks.Store(true)
	page.press(".turn button", "Retry")
	page.see(".turn .badge", "not delivered")

	receiverWorks.Store(true)
	page.press("nav a", "Trouble")
	page.see("tbody", "blocked")
	page.press("tbody button", "Retry")
	page.see(".notice", "No failures")
	if reply := bot.Reply("ann"); reply.Text != "re: hello" {
		t.Errorf("got %+v", reply)
	}
}

func TestAnOpenWindowSaysWhenItEnds(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{Model: echo, Quiet: new(3 * time.Minute), MaxWait: 3 * time.Minute})
	page := open(t, bot.URL()+annsPage, "404")
	page.see(".notice", "Not found")
	bot.Say("ann", "hello")
	page.see(".why", "The window is open for more messages. 1 message pending. Ends in")
	page.see(".shape.ahead", "")
}

func TestAnotherWorkersTurnIsShown(t *testing.T) {
	t.Parallel()
	server, release := testkit.Server(t), make(chan struct{})
	// The turn is taken before the worker that serves the page exists.
	back := pipelinetest.Start(t, pipeline.Config{NATSURL: server, Model: heldUntil(release), LeaseTTL: time.Minute})
	back.Say("ann", "hello")
	testkit.Eventually(t, "the turn to be taken", func() bool {
		timeline, err := back.Admin().Timeline(t.Context(), "ann", admin.Page{})
		return err == nil && timeline.State == "generating"
	})
	front := pipelinetest.Start(t, pipeline.Config{NATSURL: server, Model: heldUntil(nil), LeaseTTL: time.Minute})
	page := open(t, front.URL()+annsPage)
	page.see(".shape.call.running", "drafting")
	close(release)
	page.see(".transcript .bot", "re: hello")
}

func TestATurnSaysWhyItsWindowWasChosen(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{Model: echo, Adaptive: true})
	bot.Say("ann", "hi")
	bot.Reply("ann")
	page := open(t, bot.URL()+annsPage)
	page.see(".turn", "The window was usual (200ms): nothing learned")
}

func TestEffectsAreShownAndDocumentsAreLinked(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{Model: responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
		return responder.Answer{Text: "Booked.", Effects: &responder.Effects{
			State: []byte(`{"party":4}`), Wake: &responder.Wake{After: time.Hour, Note: "ask how it went"},
			Commit: &gate.Commit{Writes: []gate.Write{{Operation: "create", Path: "tables/7", Content: []byte("ann")}}},
		}}, nil
	})})
	bot.Say("ann", "a table")
	page := open(t, bot.URL()+annsPage)
	page.see(".agent", `"party": 4`)
	page.see(".agent", "ask how it went")
	page.see(".turn", "committed its documents")
	page.press(".state button", "Pause")
	page.see("dialog", "is called off")
	page.press("dialog button", "Cancel")
	page.press(".transcript a", "tables/7")
	page.see("h1", "tables/7")
}

func TestTheModelsPauseIsShown(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{Model: responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
		return responder.Answer{}, responder.RetryAfter(errors.New("over quota"), 30*time.Minute)
	})})
	bot.Say("ann", "hello")
	bot.Say("bob", "hello")
	page := open(t, bot.URL())
	page.see(".alert", "The model has asked for a pause of")
	page.press("tbody a", "ann")
	page.see(".why", "over quota")
}
