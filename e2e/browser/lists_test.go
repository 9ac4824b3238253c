package browser

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func (p *tab) pointAt(at spot) {
	p.t.Helper()
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at.X, at.Y))
}

func TestADismissedFailureLeavesTheListAndShowsInTheTimeline(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.modelDown.Store(true)
	s.Say("ann", "cancel my order")
	s.awaitFailures(1)
	page := open(t, s.URL()+troublePage)
	page.expectToFitAPhone()
	page.press("tbody button", "Dismiss")
	page.see("dialog", "cancel my order")
	page.press("dialog button", "Dismiss")
	page.see(".notice", "No failures")
	page.goTo("#/conversation?id=ann")
	page.see(".turn h2", "faileddismissed")
	page.see("main", "A failure was dismissed")
	page.until("!" + element(".turn button", "Retry"))
}

func TestTheRowUnderThePointerStaysWhileOthersWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.guestsWrite(6)
	s.awaitQuiet()
	page := open(t, s.URL())
	page.see(".tiles", "replicas")
	page.see("tbody", "guest-5")
	listed := evaluate[[]string](page, listedIDs)
	aim := page.spotOf("tbody a", listed[4])
	page.pointAt(aim)

	// The row below it moves to the top, and those above it grow by their errors.
	s.modelDown.Store(true)
	for _, id := range []string{listed[0], listed[1], listed[2], listed[5], "newcomer"} {
		s.Say(id, "anyone there?")
	}
	s.awaitFailures(5)
	page.until("document.querySelectorAll('tbody .badge.bad').length === 4")
	page.see(".held", "1 more will appear")
	page.expectAt(aim, listed[4])

	for _, id := range listed[:3] {
		_, err := s.Admin().Dismiss(t.Context(), id, 0)
		testkit.OK(t, err)
	}
	page.until("document.querySelectorAll('tbody .badge.bad').length === 1")
	page.click(aim, 1)
	page.until("location.hash === " + literal("#/conversation?id="+listed[4]))
}

func (p *tab) expectAt(at spot, text string) {
	p.t.Helper()
	if got := evaluate[string](p, fmt.Sprintf("document.elementFromPoint(%f, %f).textContent", at.X, at.Y)); got != text {
		p.t.Errorf("the pointer is on %q, and not on %q", got, text)
	}
}

func TestTheNextPageFollowsTheRowsThatWereShown(t *testing.T) {
	t.Parallel()
	const size = 110
	bot := crowd(t, size)
	page := open(t, bot.URL())
	page.see(".tiles", "replicas")
	page.until("(e => (e?.scrollIntoView(), e))(document.querySelector('.pager'))")
	page.pointAt(page.spotOf(".pager a[href]", "Older"))
	listed := evaluate[[]string](page, listedIDs)
	for i := range size { // This turns the order round, so that no row is left on the first page.
		bot.Say(fmt.Sprint("guest-", size-1-i), "again")
	}
	page.see(".held", "more will appear")
	for _, number := range []string{"Page 2", "Page 3"} {
		page.press(".pager a[href]", "Older")
		page.see(".pager", number)
		listed = append(listed, evaluate[[]string](page, listedIDs)...)
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(listed))); len(listed) != size || len(distinct) != size {
		t.Errorf("the pages have %d rows, of %d conversations", len(listed), len(distinct))
	}
}

func TestASearchFindsANameOrAPhoneNumber(t *testing.T) {
	t.Parallel()
	bot := crowd(t, 2)
	for id, name := range map[string]string{"whatsapp:919800012345": "Priya Sharma", "telegram:7": "Ольга <b>"} {
		_, err := bot.Send(t.Context(), id, ingest.Message{Text: "hello", Author: name})
		testkit.OK(t, err)
	}
	page := open(t, bot.URL())
	page.enter("search", "+91 98000")
	page.until(listedIDs + ".join() === 'Priya Sharma whatsapp:919800012345'")
	page.goTo("#/conversations?search=ОЛЬГА")
	page.until(listedIDs + ".join() === 'Ольга <b> telegram:7'")
	page.expectToFitAPhone()
}

func BenchmarkASearchOfTenThousandPeople(b *testing.B) {
	bot := pipelinetest.Start(b, pipeline.Config{Model: echo, Quiet: new(time.Duration(0))})
	people := []string{"Priya Sharma", "Ольга Иванова", "José García", "田中太郎"}
	for i := range 10_000 {
		_, err := bot.Send(b.Context(), fmt.Sprint("wa:", 919800000000+i), ingest.Message{Text: "hello", Author: fmt.Sprint(people[i%len(people)], " ", i)})
		testkit.OK(b, err)
	}
	testkit.Eventually(b, "an empty backlog", func() bool {
		status, err := bot.Admin().Status(b.Context())
		return err == nil && status.Backlog == 0
	})
	for name, search := range map[string]string{"name": "ольга", "number": "+91 98000 01234"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				found, err := bot.Admin().Search(b.Context(), admin.Filter{Search: search}, admin.Page{Limit: 50})
				if err != nil || len(found.Conversations) == 0 {
					b.Fatalf("found %+v, %v", found, err)
				}
			}
		})
	}
}
