package browser

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

const listedIDs = "[...document.querySelectorAll('tbody a')].map(a => a.textContent)"

// crowd has conversations whose turns are over, so that their order holds still.
func crowd(t testing.TB, size int) *pipelinetest.Bot {
	t.Helper()
	bot := pipelinetest.Start(t, pipeline.Config{Model: echo, Quiet: new(time.Duration(0))})
	for i := range size {
		bot.Say(fmt.Sprint("guest-", i), "hello")
	}
	testkit.Eventually(t, "an empty backlog", func() bool {
		status, err := bot.Admin().Status(t.Context())
		return err == nil && status.Backlog == 0
	})
	return bot
}

func TestPagesHaveEachConversationOnceAndKeepTheReadersPlace(t *testing.T) {
	t.Parallel()
	const size = 120
	bot := crowd(t, size)
	page := open(t, bot.URL())
	var listed []string
	for number := 1; number <= 3; number++ {
		if number > 1 {
			page.press(".pager a[href]", "Older")
		}
		page.see(".pager", fmt.Sprint("Page ", number))
		listed = append(listed, evaluate[[]string](page, listedIDs)...)
	}
	page.see(".pager [aria-disabled]", "Older")
	if distinct := slices.Compact(slices.Sorted(slices.Values(listed))); len(listed) != size || len(distinct) != size {
		t.Fatalf("the pages have %d rows, of %d conversations", len(listed), len(distinct))
	}
	page.press(".pager a[href]", "Newer")
	page.see(".pager", "Page 2")
	page.press(".pager a[href]", "Newer")
	page.see(".pager", "Page 1")

	page.until("(scrollTo(0, 900), scrollY === 900)")
	page.until("(document.querySelectorAll('tbody a')[25].click(), true)")
	page.press("a", "All conversations")
	page.until("document.querySelector('tbody') && scrollY === 900")

	// The row with the focus and the selection stays where it is when its person writes, and keeps both.
	page.until("(e => (e.focus(), getSelection().selectAllChildren(e), true))(document.querySelectorAll('tbody a')[40])")
	bot.Say(listed[40], "again")
	bot.Say("newcomer", "hello")
	page.see(".held", "1 more will appear")
	page.until(listedIDs + "[40] === " + literal(listed[40]))
	if kept := evaluate[[]string](page, "[document.activeElement.textContent, getSelection().toString()]"); kept[0] != listed[40] || kept[1] != listed[40] {
		t.Errorf("the focus and the selection are %.40q", kept)
	}
}

func BenchmarkAPageOfTenThousandConversations(b *testing.B) {
	bot := crowd(b, 10_000)
	// A turn is three entries: the message, the outcome and the receipt.
	for name, before := range map[string]uint64{"first": 0, "middle": 15_000, "late": 3000} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := bot.Admin().Conversations(b.Context(), admin.Page{Before: before, Limit: 50})
				testkit.OK(b, err)
			}
		})
	}
	for name, filter := range map[string]admin.Filter{"search": {Search: "123"}, "paused": {State: "paused"}, "idle": {State: "idle"}, "retrying": {State: "retrying"}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := bot.Admin().Search(b.Context(), filter, admin.Page{Limit: 50})
				testkit.OK(b, err)
			}
		})
	}
}
