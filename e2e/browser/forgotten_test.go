package browser

import (
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

const hasNoSecret = `!document.querySelector("main").outerHTML.includes("secret")`

// setHidden stands in for a tab in the background, which does not poll.
func (p *tab) setHidden(hidden bool) {
	p.t.Helper()
	p.until(fmt.Sprintf(`Object.defineProperty(document, "hidden", {value: %t, configurable: true}), document.dispatchEvent(new Event("visibilitychange"))`, hidden))
}

func TestAnOpenTabForgetsAPurgedDocument(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{})
	s := shelf{t, bot.Gate()}
	page := open(t, bot.URL(), "404", "400")
	show := func(path string, version uint64) {
		page.goTo(fmt.Sprintf("#/document?path=%s&entry=%d", path, version))
		page.see(".inspector .content", "secret")
		page.setHidden(true)
	}

	// The document is made again before the tab has seen that it was gone.
	leaked := s.create("keys", "secret\n")
	s.put("keys", "clean\n", "bob", leaked)
	show("keys", leaked)
	testkit.OK(t, s.Purge(t.Context(), "keys"))
	s.create("keys", "new\n")
	page.mend("Restore this version")
	page.see("#toast", "no longer kept")
	page.setHidden(false)
	page.see(".inspector", "This entry is not kept")
	page.until(hasNoSecret)
	s.expect("keys", "new\n")

	// A purge of the path that a document was moved from adds nothing to its history.
	leaked = s.create("draft", "secret\n")
	s.put("draft", "clean\n", "bob", leaked)
	_, err := s.Commit(t.Context(), gate.Commit{Writes: []gate.Write{{Operation: gate.OpMove, Path: "draft", To: "final"}}})
	testkit.OK(t, err)
	show("final", leaked)
	testkit.OK(t, s.Purge(t.Context(), "draft"))
	page.setHidden(false)
	page.until(hasNoSecret)
}

func TestAnOpenTabForgetsAnErasedConversation(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.modelDown.Store(true)
	s.write("ann", "m1", "secret")
	s.write("bob", "m1", "secret")
	s.write("cat", "m1", "hello")
	s.awaitFailures(3)

	page := open(t, s.URL()+annsPage, "404")
	page.see(".person", "secret")
	testkit.OK(t, s.Admin().Erase(t.Context(), "ann"))
	page.until(hasNoSecret)

	// The pointer holds the rows in their places.
	page.goTo("#/failures")
	row := page.spotOf("tbody tr", "secret")
	page.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, row.X, row.Y))
	testkit.OK(t, s.Admin().Erase(t.Context(), "bob"))
	page.until(hasNoSecret + ` && document.querySelectorAll("tbody tr").length === 2`)
}
