package browser

import (
	"fmt"
	"strings"
	"testing"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func TestADocumentsFiguresAgreeWithItsEntries(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{})
	s, page := shelf{t, bot.Gate()}, open(t, bot.URL(), "412")
	first := s.create("price", "10\n")
	second := s.put("price", "20\n", "bob", first)
	s.put("price", "30\n", "cat", second)
	for _, agent := range []string{"ann", "bob"} {
		s.version(s.Append(t.Context(), "price", []byte(agent+"\n"), gate.Options{Agent: agent}))
	}
	s.refuse("price", gate.Options{Agent: "late", Base: first, Tokens: new(70)})
	page.goTo(fmt.Sprint("#/document?path=price&entry=", second))
	page.mend("Revert this change")
	page.see(".trail li", "Refused a write by console")
	for label, want := range map[string]int{"merged": 2, "conflict": 1} {
		page.until(fmt.Sprintf("[...document.querySelectorAll('.trail li .badge')].filter(e => e.textContent === %q).length === %d", label, want))
	}
	page.goTo("#/documents")
	page.see(".tiles", "3 accepted, 2 merged")
	page.see(".tiles", "Refused21 by a conflict")
	page.see(".tiles", "Tokens wasted70")
}

func TestAChangeInAVeryLongLineIsSeen(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{})
	s, page := shelf{t, bot.Gate()}, open(t, bot.URL(), "412")
	expectMarks := func(within, side, want string) {
		t.Helper()
		page.until(fmt.Sprintf("[...document.querySelectorAll('%s .%s mark')].map(e => e.textContent).join('|') === %s", within, side, literal(want)))
	}
	for _, c := range []struct{ path, filler, old, changed string }{
		{"minified.json", strings.Repeat(`{"id":7,"tags":["a","b"]},`, 2600), "1250", "1999"},
		{"paragraph.md", strings.Repeat(" The venue is booked, and the band is paid. ", 400), "Monday", "Friday"},
		{"family.txt", strings.Repeat("漢字のテスト。", 900), "👨\u200D👩\u200D👧", "👨\u200D👩\u200D👦"},
		{"hindi.txt", strings.Repeat(" यह एक परीक्षा है। ", 1500), "कि", "की"},
	} {
		line := func(word string) string { return c.filler + word + c.filler + word + c.filler }
		changed := s.put(c.path, line(c.changed), "bob", s.create(c.path, line(c.old)))
		page.goTo("#/document?path=" + c.path)
		expectMarks(".inspector", "removed", c.old+"|"+c.old)
		expectMarks(".inspector", "added", c.changed+"|"+c.changed)
		page.until("document.querySelector('.inspector .diff').textContent.length < 1200")
		page.until(fmt.Sprintf("document.querySelector('.content').textContent === %s", literal(line(c.changed))))

		// The diff in a refusal has far less room.
		s.put(c.path, line("other"), "cat", changed)
		page.mend("Revert this change")
		expectMarks(".obstacles", "added", "other|other")
	}
	page.expectToFitAPhone()
}
