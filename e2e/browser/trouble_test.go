package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
)

const troublePage = "/#/failures"

var troubles = map[string]func(*testing.T, *site){
	"webhook":  aWebhookIsDown,
	"pause":    aPauseSetsAReplyAside,
	"double":   aDoubleClickActsOnce,
	"search":   aSearchFindsPartOfAnID,
	"late":     aLateRetryWarnsAndIsMarked,
	"again":    aRetryThatFailsStillWarns,
	"slid":     aRowThatSlidesUnderThePointerIsSpared,
	"emptied":  anEmptiedPageGivesWay,
	"attempts": aDayOfAttemptsIsOneCard,
	"network":  thePlaygroundOutlastsItsNetwork,
	"takeover": staffAnswerDuringAPause,
}

func TestTroubleOnDefaultSettings(t *testing.T) {
	t.Parallel()
	for name, run := range troubles {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, newSite(t, name))
		})
	}
}

func TestTroubleWithThreeWorkersOnThreeNodes(t *testing.T) {
	t.Parallel()
	nodes := testkit.Cluster(t)
	for name, run := range troubles {
		t.Run(name, func(t *testing.T) { run(t, newSite(t, name, nodes...)) })
	}
}

func aWebhookIsDown(t *testing.T, s *site) {
	s.webhookDown.Store(true)
	s.guestsWrite(150)
	s.awaitRetrying(150)
	page := open(t, s.URL())
	page.see("tbody tr", "not delivered yet")
	page.press(".tiles a", "150 not delivered yet")
	page.see(".tabs [aria-current]", "Not delivered yet · 150")
	page.see("tbody tr", "503")
	page.see(".top .count", "150")

	s.webhookDown.Store(false)
	first := evaluate[[]string](page, listedIDs)[0]
	page.press("tbody button", "Send now")
	s.expectReply(first, "re: hello")
	s.awaitRetrying(149)
	page.press("button", "Retry all")
	page.press("dialog button", "Retry all")
	page.see("#toast", "Sending 149 now")
	for i := range 150 {
		s.expectReply(fmt.Sprint("guest-", i), "re: hello")
	}
	page.see(".tabs", "Not delivered yet · 0")
	page.expectToFitAPhone()
}

func aPauseSetsAReplyAside(t *testing.T, s *site) {
	s.webhookDown.Store(true)
	s.Say("ann", "hello")
	s.awaitRetrying(1)
	page := open(t, s.URL()+annsPage)
	page.see(".state .badge", "not delivered yet")
	page.press(".state button", "Pause")
	page.see("dialog", "A reply has not reached this person")
	page.press("dialog button", "Cancel")
	page.until("!document.querySelector('dialog')")
	if n := s.entries("ann", "pause"); n != 0 {
		t.Fatalf("Cancel stored %d pauses", n)
	}
	page.press(".state button", "Pause")
	page.press("dialog button", "Pause")
	page.see(".turn", "Called off by a pause")
	s.await("the reply to be set aside", func(status admin.Status) bool { return status.Failures == 1 && status.Retrying == 0 })

	s.webhookDown.Store(false)
	page.press(".state button", "Resume")
	page.see("main", "The bot was resumed")
	// A retry waits only briefly for a worker to record the resume, and a busy cluster may take longer.
	testkit.Eventually(t, "an outcome after the resume", func() bool {
		timeline, err := s.Admin().Timeline(t.Context(), "ann", admin.Page{Limit: 1})
		return err == nil && timeline.Events[0].Kind == "outcome"
	})
	page.press("nav a", "Trouble")
	page.see("tbody", "“re: hello”")
	page.press("button", "Retry all")
	page.press("dialog button", "Retry all")
	page.see("#toast", "a pause set the reply aside")
	page.press("tbody button", "Retry")
	s.expectReply("ann", "re: hello")
}

func aDoubleClickActsOnce(t *testing.T, s *site) {
	s.modelDown.Store(true)
	s.guestsWrite(3)
	s.awaitFailures(3)
	s.modelDown.Store(false)
	page := open(t, s.URL()+troublePage)
	page.see("tbody", "no credit")
	listed := evaluate[[]string](page, listedIDs)
	spot := page.spotOf("tbody button", "Retry")
	page.click(spot, 1)
	page.see("tbody tr:first-child", "settled")
	page.click(spot, 2)
	page.click(spot, 1) // A slow hand makes two single clicks.
	page.see("tbody tr:first-child", listed[0])
	s.expectReply(listed[0], "re: hello")

	_, err := s.Producer().Pause(t.Context(), listed[0], 0)
	testkit.OK(t, err)
	page.goTo("#/conversation?id=" + listed[0])
	spot = page.spotOf(".state button", "Resume")
	page.click(spot, 1)
	page.see(".state .badge", "idle")
	page.click(spot, 2)
	page.click(spot, 1)
	page.see("main", "The bot was resumed")
	s.awaitFailures(2)
	if pauses, resumes := s.entries(listed[0], "pause"), s.entries(listed[0], "resume"); pauses != 1 || resumes != 1 {
		t.Errorf("there are %d pauses and %d resumes", pauses, resumes)
	}
}

func aSearchFindsPartOfAnID(t *testing.T, s *site) {
	s.modelDown.Store(true)
	s.Say("Bob", "hello")
	s.awaitFailures(1)
	s.modelDown.Store(false)
	s.Say("wa:+491701234567", "hello")
	_, err := s.Producer().Pause(t.Context(), "cat", 0)
	testkit.OK(t, err)
	s.awaitQuiet()
	page := open(t, s.URL())
	expect := func(id string) {
		t.Helper()
		page.until(listedIDs + ".join() === " + literal(id))
	}
	page.enter("search", "1234567")
	expect("wa:+491701234567")
	page.until("document.activeElement.name === 'search' && (document.activeElement.select(), true)")
	page.enter("search", "bob ")
	expect("Bob")
	page.see("tbody tr", "no creditfailed")
	page.press("tbody a", "Bob")
	page.see(".state .badge", "failed")
	page.press("a", "All conversations")
	expect("Bob")

	page.goTo("#/conversations")
	page.see("tbody", "cat")
	for _, c := range [][2]string{{"failed", "Bob"}, {"paused", "cat"}, {"idle", "wa:+491701234567"}} {
		page.until("(e => (e.value = " + literal(c[0]) + ", e.dispatchEvent(new Event('change'))))(document.querySelector('select'))")
		expect(c[1])
	}
	page.enter("search", "nobody")
	page.see(".notice", "No conversation matches")
}

func aLateRetryWarnsAndIsMarked(t *testing.T, s *site) {
	s.modelDown.Store(true)
	s.Say("ann", "cancel my order")
	s.awaitFailures(1)
	s.modelDown.Store(false)
	s.Say("ann", "keep it after all")
	s.expectReply("ann", "keep it after all")
	page := open(t, s.URL()+annsPage)
	page.press(".turn button", "Retry")
	page.see("dialog blockquote", "cancel my order")
	page.press("dialog button", "Cancel")

	page.press("nav a", "Trouble")
	page.see("tbody tr", "more was said since“cancel my order”")
	page.press("tbody button", "Retry")
	page.see("dialog", "More has been said in ann since")
	page.press("dialog button", "Retry")
	s.expectReply("ann", "cancel my order")
	page.goTo("#/conversation?id=ann")
	page.see(".turn h2", "failedretried")
	page.see(".person", "cancel my orderretried")
	page.until("document.querySelectorAll('.person').length === 2")
}

// Ann's turn fails, and so does Bob's delivery. Both write again, and then the retries fail too.
func aRetryThatFailsStillWarns(t *testing.T, s *site) {
	s.modelDown.Store(true)
	s.Say("ann", "cancel my order")
	s.awaitFailures(1)
	s.modelDown.Store(false)
	s.webhookRefuses.Store(true)
	s.Say("bob", "cancel my order")
	s.awaitFailures(2)
	s.webhookRefuses.Store(false)
	for _, id := range []string{"ann", "bob"} {
		s.Say(id, "keep it after all")
		s.expectReply(id, "keep it after all")
	}
	s.awaitQuiet()
	s.modelDown.Store(true)
	s.webhookRefuses.Store(true)
	retries, err := s.Admin().RetryAll(t.Context(), time.Time{})
	if err != nil || retries.Retried != 2 {
		t.Fatalf("got %+v, %v", retries, err)
	}
	s.awaitFailures(2)

	page := open(t, s.URL()+troublePage)
	page.see("tbody tr", "ann more was said since")
	page.see("tbody tr", "bob more was said since")
	for _, id := range []string{"ann", "bob"} {
		page.goTo("#/conversation?id=" + id)
		page.see("h1", id)
		page.press(".turn button", "Retry")
		page.see("dialog", "More has been said in "+id)
	}
}

// The last failure gives way to the list of waiting replies, whose first button is in the same place.
func aRowThatSlidesUnderThePointerIsSpared(t *testing.T, s *site) {
	s.modelDown.Store(true)
	s.Say("ann", "hello")
	s.awaitFailures(1)
	s.modelDown.Store(false)
	s.webhookDown.Store(true)
	s.Say("bob", "hello")
	s.awaitRetrying(1)
	page := open(t, s.URL()+troublePage)
	spot := page.spotOf("tbody button", "Retry")
	page.until("document.body.onclick = e => { window.clickedAt = e.timeStamp; }")
	page.click(spot, 1)
	page.see("tbody button", "Send now")
	// The click is dated, so that a busy machine cannot make it a deliberate one.
	const clickIsDropped = `(e => (Object.defineProperty(e, 'timeStamp', {value: clickedAt + 900}), !document.querySelector('tbody button').dispatchEvent(e)))
		(new MouseEvent('click', {detail: 1, cancelable: true, clientX: %f, clientY: %f}))`
	if !evaluate[bool](page, fmt.Sprintf(clickIsDropped, spot.X, spot.Y)) {
		t.Error("the click went to another person's button")
	}
}

func anEmptiedPageGivesWay(t *testing.T, s *site) {
	s.modelDown.Store(true)
	s.guestsWrite(53)
	s.awaitFailures(53)
	s.modelDown.Store(false)
	page := open(t, s.URL()+troublePage)
	page.press(".pager a[href]", "Older")
	page.see(".pager", "Page 2")
	for left := 52; left >= 50; left-- {
		page.press("tbody button", "Retry")
		page.see(".tabs", fmt.Sprint("Failed · ", left))
	}
	page.until(listedIDs + ".length === 50 && !document.querySelector('.pager')")
}

func aDayOfAttemptsIsOneCard(t *testing.T, s *site) {
	s.webhookDown.Store(true)
	s.Say("ann", "hello")
	s.awaitRetrying(1)
	log := journal.Log{JetStream: testkit.Connect(t, s.nats), Namespace: names.Namespace("attempts")}
	last, err := log.Last(t.Context(), "ann")
	testkit.OK(t, err)
	receipt, after := last.Body.(journal.Receipt), last.Seq
	for receipt.Attempt < 288 {
		receipt.Attempt++
		for _, record := range []journal.Body{journal.Attempt{Reply: receipt.Reply, Number: receipt.Attempt}, receipt} {
			after, err = log.Append(t.Context(), "ann", record, after)
			testkit.OK(t, err)
		}
	}
	page := open(t, s.URL()+annsPage)
	page.see(".transcript", "Not delivered after 288 attempts")
	page.see(".steps", "285 more attempts")
	page.see(".person", "hello")
	page.until("document.querySelectorAll('.turn').length === 1 && !document.querySelector('.pager')")

	s.webhookDown.Store(false)
	page.press(".state button", "Send now")
	page.see(".turn .badge", "replied")
	page.see("main", "An operator asked to send the reply now")
	page.until("document.querySelectorAll('.turn').length === 1")
}

// The first send is lost on the way there, and the answer to the second on the way back.
func thePlaygroundOutlastsItsNetwork(t *testing.T, s *site) {
	var down atomic.Bool
	var passed atomic.Int32
	down.Store(true)
	proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasSuffix(r.URL.Path, "/send"):
			s.Handler().ServeHTTP(w, r)
		case down.Load():
			w.WriteHeader(http.StatusBadGateway)
		case passed.Add(1) == 2:
			s.Handler().ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
		default:
			s.Handler().ServeHTTP(w, r)
		}
	}))
	page := open(t, proxy.URL+"/#/playground", "502", "404")
	for _, text := range []string{"one", "two", "three"} {
		page.enter("text", text)
	}
	page.see(".unsent", "Trying again")
	page.do(chromedp.Reload())
	page.see(".unsent", "three")
	down.Store(false)
	page.see(".bot", "three")
	page.until("!document.querySelector('.unsent li')")
	if said := evaluate[[]string](page, "[...document.querySelectorAll('.turn')].reverse().flatMap(e => [...e.querySelectorAll('.person .said')]).map(e => e.textContent)"); fmt.Sprint(said) != "[one two three]" {
		t.Errorf("the conversation has %q", said)
	}
}

func staffAnswerDuringAPause(t *testing.T, s *site) {
	s.write("ann", "m1", "a table for two")
	s.write("ann", "m2", "my card is 4111")
	s.write("ann", "m3", strings.Repeat("and one more thing\n", 30))
	s.expectReply("ann", "one more thing")
	_, err := s.Producer().Edit(t.Context(), "ann", "m1", "a table for four")
	testkit.OK(t, err)
	_, err = s.Producer().Delete(t.Context(), "ann", "m2")
	testkit.OK(t, err)
	s.awaitQuiet()
	page := open(t, s.URL()+annsPage)
	page.see(".person", "a table for fouredited")
	page.see(".deleted", "This message was deleted.")
	page.until(`!/4111|for two/.test([...document.querySelectorAll(".person, .chart")].map(e => e.textContent))`)
	const isCut = "(e => e.scrollHeight > e.clientHeight)(document.querySelector('.person .said:has(+ .more)'))"
	page.until(isCut)
	page.press(".person .more summary", "Show all")
	page.until("!" + isCut)

	page.press(".state button", "Pause")
	page.focus("textarea", "")
	page.do(chromedp.KeyEvent("Sam "))
	s.Say("ann", "anyone there?")
	page.see(".turn .badge", "left to staff")
	page.do(chromedp.KeyEvent("here.\r"))
	s.expectReply("ann", "Sam here.")
	page.see(".turn", "staff answered")
	page.see(".bot", "StaffSam here.")
	page.until("document.activeElement.name === 'answer' && document.activeElement.value.trim() === '' && !" + isCut)
	page.expectToFitAPhone()
}

func TestTheModelsNoticeDoesNotMoveTheRowsUnderThePointer(t *testing.T) {
	t.Parallel()
	s := newSite(t, "notice")
	s.modelDown.Store(true)
	s.guestsWrite(2)
	s.awaitFailures(2)
	var down atomic.Bool
	proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() && r.URL.Path == "/v1/turns/status" {
			_, _ = w.Write([]byte(`{"failures": 7, "retrying": 0, "model": {"state": "down", "waiting": 1}}`))
			return
		}
		s.Handler().ServeHTTP(w, r)
	}))
	page := open(t, proxy.URL+troublePage)
	page.click(page.spotOf("tbody .badge", "no answer"), 1)
	down.Store(true)
	page.see(".tabs", "Failed · 7")
	page.until("!document.querySelector('.alert')")
	page.click(page.spotOf("h1", "Trouble"), 1)
	page.see(".alert", "The model is down")
}

func TestARowThatIsPushedOffThePageIsNotShownAsRetried(t *testing.T) {
	t.Parallel()
	s := newSite(t, "pushed")
	s.modelDown.Store(true)
	s.guestsWrite(50)
	s.awaitFailures(50)
	page := open(t, s.URL()+troublePage)
	page.click(page.spotOf("tbody .badge", "no answer"), 1)
	s.Say("ann", "hello")
	page.see("main", "1 more will appear")
	if n := evaluate[int](page, "document.querySelectorAll("+literal(usable("tbody button:first-child"))+").length"); n != 50 {
		t.Errorf("%d of the 50 rows can be retried", n)
	}
}

func TestAPauseShowsWhileStaffsAnswerWaits(t *testing.T) {
	t.Parallel()
	s := newSite(t, "waits")
	s.webhookDown.Store(true)
	_, err := s.Producer().Pause(t.Context(), "ann", 0)
	testkit.OK(t, err)
	page := open(t, s.URL()+annsPage)
	page.focus("textarea", "")
	page.do(chromedp.KeyEvent("Sam here.\r"))
	page.see(".state .badge", "not delivered yet")
	page.see(".state", "The bot is paused.")
	page.see(".chart text", "Sam here.")
}

func TestASearchOfDocumentsKeepsTheFocus(t *testing.T) {
	t.Parallel()
	page := open(t, crowd(t, 0).URL()+"/#/documents")
	page.enter("search", "bud")
	page.see(".notice", "No such document")
	page.do(chromedp.KeyEvent("get\r"))
	page.until("location.hash.endsWith('search=budget')")
}

func TestAFrozenServerIsSoonShownAsOffline(t *testing.T) {
	t.Parallel()
	s := newSite(t, "frozen")
	var frozen atomic.Bool
	proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if frozen.Load() && r.Method == http.MethodGet {
			<-r.Context().Done()
			return
		}
		s.Handler().ServeHTTP(w, r)
	}))
	page := open(t, proxy.URL)
	page.see("#health", "Live")
	frozen.Store(true)
	began := time.Now()
	page.see("#health", "Offline")
	if took := time.Since(began); took > 15*time.Second { // It takes five at most on an idle machine.
		t.Errorf("the page said Live for %v", took)
	}
	frozen.Store(false)
	page.see("#health", "Live")
}

func TestPagesOfAConversationEndBetweenTurns(t *testing.T) {
	t.Parallel()
	bot := crowd(t, 0)
	for i := range 23 {
		bot.Say("ann", fmt.Sprint("question ", i))
		bot.Reply("ann")
	}
	const wholeTurns = "[...document.querySelectorAll('.turn')].filter(e => e.querySelector('.person') && e.querySelector('.bot') && e.querySelector('.delivered')).length"
	page := open(t, bot.URL()+annsPage)
	page.until(wholeTurns + " === 20 && document.querySelectorAll('.turn').length === 20")
	page.press(".pager a[href]", "Older")
	page.until(wholeTurns + " === 3 && document.querySelectorAll('.turn').length === 3")
}
