package browser

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// documentCases each keep to a folder of their own, so that they can share a store and a browser.
var documentCases = []struct {
	name string
	run  func(*tab, shelf)
}{
	{"refusals and waste", refusalsAndWasteAreShown},
	{"reservations", aReservationIsShownAndBroken},
	{"search and folders", documentsAreFoundAndBrowsed},
	{"history", aRemovedLineIsFoundAndPutBack},
	{"restoring", anOverlappedVersionIsRestored},
	{"a long diff", aLongDiffIsCountedAndDownloaded},
	{"the address", theAddressKeepsTheChosenVersion},
	{"colour codes", aColouredLogIsReadable},
	{"commits and moves", commitsAndMovesAreShownAndUndone},
	{"stale", aStaleSummaryShowsWhatChanged},
	{"a revert after a rename", aCommitIsRevertedAfterARename},
	{"moving back", theMovedDocumentIsMovedBack},
}

func TestDocumentsOnOneWorker(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{})
	runDocumentCases(t, bot.URL(), bot.Gate())
}

func TestDocumentsOnThreeNodes(t *testing.T) {
	t.Parallel()
	var bots []*pipelinetest.Bot
	for _, url := range testkit.Cluster(t) {
		bots = append(bots, pipelinetest.Start(t, pipeline.Config{NATSURL: url, Replicas: 3}))
	}
	runDocumentCases(t, bots[0].URL(), bots[2].Gate())
}

func runDocumentCases(t *testing.T, url string, g *gate.Gate) {
	shared := open(t, url, "404", "412")
	for _, c := range documentCases {
		t.Run(c.name, func(t *testing.T) {
			page := &tab{t: t, ctx: shared.ctx}
			page.do(chromedp.EmulateViewport(1100, 800))
			c.run(page, shelf{t, g})
			page.expectToFitAPhone()
		})
	}
}

// shelf writes documents as agents would.
type shelf struct {
	*testing.T
	*gate.Gate
}

func (s shelf) version(result gate.Result, err error) uint64 {
	s.Helper()
	testkit.OK(s.T, err)
	return result.Version
}

func (s shelf) create(path, content string) uint64 {
	s.Helper()
	return s.version(s.Create(s.Context(), path, []byte(content), gate.Options{Agent: "planner"}))
}

func (s shelf) put(path, content, agent string, base uint64) uint64 {
	s.Helper()
	return s.version(s.Put(s.Context(), path, []byte(content), gate.Options{Agent: agent, Base: base}))
}

func (s shelf) refuse(path string, options gate.Options) {
	s.Helper()
	if _, err := s.Put(s.Context(), path, nil, options); !errors.As(err, new(*gate.Refusal)) {
		s.Fatalf("got %v, want a refusal", err)
	}
}

func (s shelf) createAll(paths ...string) {
	s.Helper()
	commit := gate.Commit{Agent: "planner"}
	for _, path := range paths {
		commit.Writes = append(commit.Writes, gate.Write{Operation: gate.OpCreate, Path: path, Content: []byte("one\n")})
	}
	_, err := s.Commit(s.Context(), commit)
	testkit.OK(s.T, err)
}

func (s shelf) expect(path, want string) {
	s.Helper()
	testkit.Eventually(s.T, fmt.Sprintf("%.80q in %s", want, path), func() bool {
		doc, err := s.Get(s.Context(), path)
		return err == nil && string(doc.Content) == want
	})
}

// mend presses a button, and then the one that confirms it.
func (p *tab) mend(label string) {
	p.t.Helper()
	p.press("main button", label)
	p.press("dialog[open] button", label)
	p.until("!document.querySelector('dialog')")
}

func (p *tab) allowDownloadsTo(folder string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: folder})
	testkit.OK(p.t, err)
}

func refusalsAndWasteAreShown(page *tab, s shelf) {
	const path = "plans/<b>launch&more.md"
	first := s.create(path, "venue\n")
	s.put(path, "venue\n<img src=x>\n", "winner", first)
	s.refuse(path, gate.Options{Agent: "silent", Base: first})
	page.goTo("#/documents?prefix=plans/")
	page.see(".tiles", "Tokens wastedunknown")

	for i := range 6 {
		s.refuse(path, gate.Options{Agent: fmt.Sprint("loser", i), Base: first, Tokens: new(200)})
	}
	for range 20 {
		s.refuse(path, gate.Options{Agent: "careless", Tokens: new(5000)})
	}
	page.until(`(e => (e.value = 'all', e.dispatchEvent(new Event('change'))))(document.querySelector('select'))`)
	page.see(".tiles", "Tokens wasted≥ 101,200")
	page.see("[aria-label='Agents most refused'] tbody tr:first-child", "careless20 of 200100,000")
	page.see("[aria-label='Hottest documents']", "27 of 29")
	page.expectToFitAPhone()

	page.press("[aria-label=Documents] a", "<b>launch&more.md")
	page.see(".inspector .content", "venue\n<img src=x>")
	page.see(".inspector .added", "+<img src=x>")
	page.press(".trail li button", "loser3")
	page.see(".inspector", "Its base was not the current version")
	page.do(chromedp.Reload())
	page.see(".inspector h2", "loser3")
	page.see(".inspector", "tokens wasted: 200")
	page.press(".trail li button", "planner")
	page.until("document.querySelector('.content')?.textContent === 'venue\\n' && !document.querySelector('.inspector .diff, main img, main b')")

	page.goTo("#/documents?prefix=none")
	page.see(".notice", "No path begins with that prefix")
}

func aReservationIsShownAndBroken(page *tab, s shelf) {
	const path = "held/plan.md"
	s.create(path, "one\n")
	_, err := s.Reserve(s.Context(), path, "slow", 0)
	testkit.OK(s.T, err)
	turns := make(chan gate.Reservation, 2)
	for place, agent := range []string{"second", "third"} {
		go func() {
			held, _ := s.Reserve(s.Context(), path, agent, 0) // One that fails has no token.
			turns <- held
		}()
		testkit.Eventually(s.T, "a place in the queue", func() bool {
			queue, err := s.Queue(s.Context(), path)
			return err == nil && len(queue.Waiting) > place
		})
	}
	page.goTo("#/documents")
	page.see("[aria-label=Reserved] tr", "held/plan.mdslowin ")
	page.see("[aria-label=Reserved] td:last-child", "2")
	page.press("[aria-label=Reserved] a", path)
	page.see(".queue", "Reserved by slowIt expires in ")
	page.see(".queue time", " min")
	page.see(".queue", "2 waiting: second, then third")
	page.mend("Break the reservation")
	page.see("#toast", "The reservation is broken")
	second := testkit.Receive(s.T, turns)
	page.see(".queue", "Reserved by second")

	// The document changes hands while the question is open, and its next holder is left alone.
	page.press("main button", "Break the reservation")
	testkit.OK(s.T, s.Release(s.Context(), path, second.Token))
	third := testkit.Receive(s.T, turns)
	page.press("dialog[open] button", "Break the reservation")
	page.see("#toast", "nothing was broken")
	s.version(s.Append(s.Context(), path, []byte("two\n"), gate.Options{Reservation: third.Token}))
}

func documentsAreFoundAndBrowsed(page *tab, s shelf) {
	var paths []string
	for i := range 500 {
		paths = append(paths, fmt.Sprintf("teams/t%02d/q%d/notes-%d.md", i%60, i%4, i))
	}
	s.createAll(append(paths, "teams/t59/q3/annual-BUDGET.md")...)
	const gone = "teams/t59/old-budget.csv"
	s.version(s.Delete(s.Context(), gone, gate.Options{Base: s.create(gone, "1,2\n")}))

	page.goTo("#/documents")
	page.press("a.folder", "teams/")
	page.press(".pager a[href]", "Next")
	page.press("a.folder", "t59/")
	page.until(`document.querySelector('[aria-label=Documents] tbody')?.textContent === 'q3/'`)
	page.press("a", "Show deleted")
	page.see("[aria-label=Documents]", "old-budget.csv deleted")

	page.enter("search", "Budget ")
	page.see("[aria-label=Documents]", "teams/t59/q3/annual-BUDGET.md")
	page.until("document.querySelectorAll('tbody tr').length === 2")
	page.press("[aria-label=Documents] a", gone)
	page.mend("Bring it back")
	s.expect(gone, "1,2\n")
	page.see(".inspector h2", "Reverted by console")
}

func aRemovedLineIsFoundAndPutBack(page *tab, s shelf) {
	const path, start = "history/plan.md", "# Plan\nKeep the <i>Deposit.\n\nNotes\n"
	created := s.create(path, start)
	tidied := s.put(path, "# Plan\n\nNotes\n", "tidier", created)
	for range 60 {
		s.version(s.Append(s.Context(), path, []byte("more\n"), gate.Options{Agent: "writer"}))
	}
	page.goTo("#/document?path=" + path)
	page.see(".trail li", "Extended by writer+1 −0")
	page.enter("search", "deposit")
	page.see(".trail li:first-child", "Replaced by tidier+0 −1")
	page.see(".trail li:first-child .removed", "-Keep the <i>Deposit.")
	page.see(".inspector h2", "tidier")

	page.press("button", "Compare with current")
	page.see(".inspector h3", "+60 −0")
	page.press("button", "Stop comparing")
	page.press("button", "Compare with another")
	page.press(".trail li button", "Created by planner")
	page.see(".inspector h3", fmt.Sprintf("From id %d to id %d +0 −1", created, tidied))

	page.press(".trail li button", "tidier")
	page.see(".inspector h2", "tidier")
	page.mend("Revert this change")
	s.expect(path, start+strings.Repeat("more\n", 60))
	page.see(".inspector", "It undid id ")
}

func anOverlappedVersionIsRestored(page *tab, s shelf) {
	const path = "restoring/price"
	wanted := s.put(path, "20\n", "bob", s.create(path, "10\n"))
	s.put(path, "30\n", "cat", wanted)
	page.goTo(fmt.Sprintf("#/document?path=%s&entry=%d", path, wanted))
	page.mend("Revert this change")
	page.see("#toast", "later changes are in the way")
	s.expect(path, "30\n")
	page.mend("Restore this version")
	s.expect(path, "20\n")
}

func aLongDiffIsCountedAndDownloaded(page *tab, s shelf) {
	const path = "long/report.txt"
	lines := func(word string) string { return strings.Repeat(word+strings.Repeat(".", 55)+"\n", 7000) }
	from := s.create(path, lines("old"))
	to := s.put(path, lines("new"), "rewriter", from)
	folder := s.TempDir()
	page.allowDownloadsTo(folder)
	page.goTo("#/document?path=" + path)
	page.see(".inspector h3", "+7,000 −7,000")
	page.see(".cut", "7,000 added and 5,001 removed lines are not shown")
	page.press("button", "Download the diff")
	testkit.Eventually(s.T, "the whole diff in a file", func() bool {
		diff, _ := os.ReadFile(filepath.Join(folder, fmt.Sprintf("report.txt.%d-%d.diff", from, to)))
		return strings.Count(string(diff), "\n-old") == 7000 && strings.Count(string(diff), "\n+new") == 7000
	})
}

func theAddressKeepsTheChosenVersion(page *tab, s shelf) {
	const path = "address/plan.md"
	first := s.create(path, "one\n")
	second := s.put(path, "two\n", "bob", first)
	page.goTo("#/document?path=" + path)
	page.see(".inspector h2", fmt.Sprintf("Replaced by bobid %dcurrent", second))
	s.put(path, "three\n", "cat", second)
	page.see(".replaced", "This is not the current version. Replaced by cat")
	page.see(".trail li:first-child", "current")
	page.see(".content", "two")

	page.press(".trail li button", "Created by planner")
	page.see(".content", "one")
	page.until("document.activeElement.ariaCurrent === 'true'")
	page.do(chromedp.Reload())
	page.see(".trail [aria-current]", fmt.Sprint("id ", first))
	page.see(".content", "one")
	page.press("button", "Show the latest")
	page.see(".content", "three")

	page.goTo("#/document?path=" + path + "&entry=999999")
	page.see(".inspector", "This entry is not kept")
}

func aColouredLogIsReadable(page *tab, s shelf) {
	s.create("logs/build.log", "ok\n\x1b[1;31mFAILED\x1b[0m café\a\n")
	s.create("logs/core", "\x00\x01")
	page.goTo("#/document?path=logs/core")
	page.see(".inspector", "It is not text")
	page.goTo("#/document?path=logs/build.log")
	page.see(".content", "ok\nFAILED café␇\n")
	page.until("document.querySelector('.content .bad').textContent === 'FAILED'")
}

func commitsAndMovesAreShownAndUndone(page *tab, s shelf) {
	s.createAll("work/a", "work/b", "work/c")
	_, err := s.Commit(s.Context(), gate.Commit{Agent: "mover", Writes: []gate.Write{
		{Operation: gate.OpAppend, Path: "work/a", Content: []byte("two\n")},
		{Operation: gate.OpMove, Path: "work/b", To: "work/moved"},
	}})
	testkit.OK(s.T, err)
	page.goTo("#/document?path=work/a")
	page.see("[aria-label='The commit']", "One commit of 2 documents")
	page.press("[aria-label='The commit'] a", "work/moved")
	page.see(".inspector", "It came from work/b")
	page.mend("Revert the whole commit")
	s.expect("work/a", "one\n")
	s.expect("work/b", "one\n")
	page.see(".inspector", "It came from work/moved")

	s.version(s.Move(s.Context(), "work/c", "work/elsewhere", gate.Options{}))
	page.goTo("#/document?path=work/c")
	page.press(".inspector a", "work/elsewhere")
	page.see(".inspector", "It came from work/c") // The page before this one has the same button.
	page.mend("Move it back")
	s.expect("work/c", "one\n")
}
