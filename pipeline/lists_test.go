package pipeline_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

func TestPagesListEachConversationOnceWhileAllAreWrittenTo(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{})
		stir := func(n int) { must(bot.Producer().Typing(t.Context(), fmt.Sprint("c", n))) }
		const size = 60
		// Small pages are read from the log's end, and large or filtered ones from every conversation's last entry.
		for _, c := range []struct {
			filter admin.Filter
			limit  int
		}{{admin.Filter{}, 3}, {admin.Filter{}, 25}, {admin.Filter{Search: "c"}, 25}, {admin.Filter{State: "idle"}, 25}} {
			var got, want []string
			for n := range size {
				stir(size - 1 - n)
				want = append(want, fmt.Sprint("c", n))
			}
			for page := (admin.Page{Limit: c.limit}); ; {
				list := must(bot.Admin().Search(t.Context(), c.filter, page))
				for _, row := range list.Conversations {
					got = append(got, row.ID)
				}
				if page.Before = list.Next; page.Before == 0 {
					break
				}
				for _, n := range []int{len(got) - 1, len(got), len(got) + 2, size - 1} {
					stir(n % size)
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("%+v lists %v", c, got)
			}
		}
	})
}

func TestAPersonIsFoundByNameUntilTheyAreErased(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Model: parrot})
		ctx := t.Context()
		expect := func(search string, want ...string) {
			t.Helper()
			settled(t, bot.js)
			var got []string
			for _, row := range must(bot.Admin().Search(ctx, admin.Filter{Search: search}, admin.Page{})).Conversations {
				got = append(got, row.Name)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%q finds %q, and not %q", search, got, want)
			}
		}
		send(t, bot, ingest.Message{Text: "hi", Author: "Ольга"})
		send(t, bot, ingest.Message{Text: "hi", Author: "José"})
		send(t, bot, ingest.Message{Text: "Hello.", Author: "Sam", Staff: true})
		expect("", "José")
		expect("ОЛЬГА", "Ольга")
		expect("sam")

		must(bot.Producer().Reset(ctx, "ann"))
		send(t, bot, ingest.Message{Text: "again"})
		expect("jose", "José")
		testkit.OK(t, must(bot.js.Stream(ctx, "KV_turngate_counters")).Purge(ctx))
		testkit.Eventually(t, "the name after a wipe", func() bool {
			return len(must(bot.Admin().Search(ctx, admin.Filter{Search: "jose"}, admin.Page{})).Conversations) == 1
		})

		testkit.OK(t, bot.Admin().Erase(ctx, "ann"))
		send(t, bot, ingest.Message{Text: "a new start"})
		expect("jose")
		expect("", "")
	})
}
