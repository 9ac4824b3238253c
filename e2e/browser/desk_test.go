package browser

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

const (
	deskToken = "the-token-of-the-staff"
	deskWords = "document.querySelector('.answer textarea')?.value.trim()"
	keptWords = "JSON.stringify({...sessionStorage, ...localStorage})"
)

// desk is a bot with a member of staff at its console.
type desk struct {
	*site
	*tab
	// sayFault, if set, stands in for the server's handling of a say.
	sayFault atomic.Pointer[http.HandlerFunc]
}

// newDesk signs in at a conversation in which the person has said hello. The test fails if the server refuses staff anything.
func newDesk(t *testing.T, config pipeline.Config, expected ...string) *desk {
	config.Token, config.StaffToken = "the-token-of-the-operator", deskToken
	if config.Model == nil {
		config.Model = echo
	}
	d := &desk{site: &site{t: t, Bot: pipelinetest.Start(t, config)}}
	d.Say("ann", "hello")
	d.Reply("ann")
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.RequestURI, deskToken) {
			t.Errorf("the token is in the URL %s", r.RequestURI)
		}
		if fault := d.sayFault.Load(); fault != nil && strings.HasSuffix(r.URL.Path, "/say") {
			(*fault)(w, r)
			return
		}
		d.Handler().ServeHTTP(w, r)
	}))
	d.tab = open(t, server.URL+annsPage, append(expected, "401")...)
	d.enter("token", deskToken)
	d.see(".thread", "hello")
	return d
}

func (d *desk) typeAnswer(keys string) {
	d.focus(".answer textarea", "")
	d.do(chromedp.KeyEvent(keys))
}

func (d *desk) failSays(fault http.HandlerFunc) { d.sayFault.Store(&fault) }

func TestStaffAreShownOnlyWhatTheyMayDo(t *testing.T) {
	t.Parallel()
	d := newDesk(t, pipeline.Config{Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		if strings.HasSuffix(turn.Text(), "fail") {
			return responder.Answer{}, responder.Permanent(errors.New("no credit"))
		}
		return echo(ctx, turn)
	})})
	_, err := d.Send(t.Context(), "ann", ingest.Message{Text: "fail", Author: "Ann Lee"})
	testkit.OK(t, err)
	d.see("h1", "Ann Lee")
	d.see(".state .badge", "failed")
	d.see("#health", "Live")
	d.until("!/Retry|Send now|Trouble|Documents|Playground/.test(document.body.innerText)")
	d.expectToFitAPhone()
	for _, route := range []string{"#/failures", "#/documents", "#/document?path=a", "#/playground"} {
		d.goTo(route)
		d.see("h1", "Not for staff")
		d.press("nav a", "Conversations")
		d.see("tbody a", "ann")
	}
}

func TestTypedWordsAreKeptForEachConversation(t *testing.T) {
	t.Parallel()
	d := newDesk(t, pipeline.Config{})
	d.Say("bob", "hi")
	d.typeAnswer("for Ann")
	d.goTo("#/conversation?id=bob")
	d.see(".thread", "re: hi")
	d.until(deskWords + " === ''")
	d.typeAnswer("for Bob")
	d.do(chromedp.Reload())
	d.until(deskWords + " === 'for Bob'")

	d.goTo("#/conversation?id=ann&page=1000")
	d.until(deskWords + " === 'for Ann'")
	d.typeAnswer(kb.Enter)
	d.see(".thread .staff", "for Anndelivered")
	d.until("!location.hash.includes('page') && !document.querySelector('.unsent li') && " + deskWords + " === ''")

	d.press("button", "Sign out")
	d.see("h1", "Sign in")
	d.until(keptWords + " === '{}'")
}

func TestAnAnswerIsSentOnceHoweverItsRequestFares(t *testing.T) {
	t.Parallel()
	d := newDesk(t, pipeline.Config{}, "502", "400")
	d.failSays(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	d.typeAnswer("one" + kb.Enter)
	d.see(".unsent li", "Trying again")
	d.do(chromedp.Reload())
	d.see(".unsent li", "one")

	d.failSays(func(w http.ResponseWriter, r *http.Request) {
		d.Handler().ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	})
	d.see(".thread .staff", "one")
	d.until("!document.querySelector('.unsent li')")
	if n := d.entries("ann", "say"); n != 1 {
		t.Errorf("it was stored %d times", n)
	}

	d.failSays(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"detail": "too long"}`, http.StatusBadRequest)
	})
	d.typeAnswer("two" + kb.Enter)
	d.see(".unsent li", "Not sent. Too long.")
	d.press(".unsent button", "Edit")
	d.until("!document.querySelector('.unsent li') && " + deskWords + " === 'two'")
}

func TestAnEraseLeavesNoWordsInTheTab(t *testing.T) {
	t.Parallel()
	d := newDesk(t, pipeline.Config{}, "404", "502")
	d.failSays(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	d.typeAnswer("secret one" + kb.Enter + "secret two")
	d.see(".unsent li", "Trying again")
	testkit.OK(t, d.Admin().Erase(t.Context(), "ann"))
	d.until("!(" + keptWords + " + document.body.textContent).includes('secret')")

	d.Say("ann", "it is me again")
	d.see(".thread", "me again")
	d.until(deskWords + " === ''")
	d.typeAnswer("secret three")
	d.press("nav a", "Conversations")
	testkit.OK(t, d.Admin().Erase(t.Context(), "ann"))
	d.Say("ann", "and again")
	d.until(keptWords + ".includes('secret three')")
	d.do(chromedp.Reload())
	d.until("!" + keptWords + ".includes('secret')")
}

func TestATimedPauseIsExtended(t *testing.T) {
	t.Parallel()
	d := newDesk(t, pipeline.Config{})
	for _, minutes := range []int{30, 60} {
		d.press(".state button", "Pause 30 min")
		d.see(".why", fmt.Sprintf("Ends in %d min", minutes))
	}
	timeline, err := d.Admin().Timeline(t.Context(), "ann", admin.Page{})
	if left := time.Until(timeline.PausedUntil); err != nil || left.Round(time.Minute) != time.Hour {
		t.Errorf("the pause ends in %v: %v", left, err)
	}
	d.press(".state button", "Pause with no end")
	d.until("!document.querySelector('.why').textContent.includes('Ends in')")
	d.see(".state .badge", "paused")
}

func TestStaffGoFromOneWhoWaitsToTheNext(t *testing.T) {
	t.Parallel()
	d := newDesk(t, pipeline.Config{})
	people := []string{"bob", "cy"}
	for i, person := range people {
		_, err := d.Send(t.Context(), person, ingest.Message{Text: "Sam here.", Staff: true, Pause: true})
		testkit.OK(t, err)
		d.Say(person, "anyone there?")
		d.await("one more who waits", func(status admin.Status) bool { return int(status.Waiting) == i+1 })
	}
	for _, person := range people {
		d.press("button", "Next waiting")
		d.see("h1", person)
		d.until("document.activeElement.name === 'answer'")
		d.do(chromedp.KeyEvent("I am." + kb.Enter))
		d.see(".thread .staff", "delivered")
	}
	d.await("an empty queue", func(status admin.Status) bool { return status.Waiting == 0 })
	d.press("button", "Next waiting")
	d.see("#toast", "Nobody else is waiting")
}
