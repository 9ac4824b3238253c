package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// wordy answers with a kilobyte, which ends with the ids of the history that it was shown.
var wordy = responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
	text := strings.Repeat("secret ", 150) + "after"
	for _, m := range turn.History {
		if m.Role == responder.User {
			text += " " + m.ID
		}
	}
	return responder.Answer{Text: text}, nil
})

// talk has the turns from first to last, each of one message, and checks that each is shown the 20 to 40 before it.
func (b *testBot) talk(t *testing.T, conversation string, first, last int) {
	t.Helper()
	for n := first; n <= last; n++ {
		must(b.Send(t.Context(), conversation, ingest.Message{ID: fmt.Sprint("m", n), Text: "secret"}))
		want := ""
		for earlier := max(1, n-20); earlier < n; earlier++ {
			want += fmt.Sprint(" m", earlier)
		}
		if got := b.Reply(conversation).Text; !strings.HasSuffix(got, want) || strings.Count(got, " m") > min(n-1, 40) {
			t.Fatalf("turn %d was answered %s", n, strings.ReplaceAll(got, "secret ", ""))
		}
	}
	settled(t, b.js)
}

func TestAHistoryOutlastsRetentionRestartsAndWipesButNotAnErase(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		config := pipeline.Config{DataDir: t.TempDir(), Model: wordy, Quiet: atOnce}
		for n := 1; n < 50; n += 7 {
			bot := start(t, config)
			bot.talk(t, "ann", n, n+6)
			sweep(t, bot.js, time.Now().Add(time.Hour))
			if kinds := kindsIn(t, bot, "ann"); slices.Contains(kinds, "message") || len(kinds) > 40 {
				t.Errorf("retention has left %v", kinds)
			}
			if n%2 == 0 {
				testkit.OK(t, must(bot.js.Stream(t.Context(), "KV_turngate_counters")).Purge(t.Context()))
			}
			testkit.OK(t, bot.Close())
		}
		bot := start(t, config)
		if !slices.ContainsFunc(recorded[journal.Outcome](t, bot.js, "ann"), func(o journal.Outcome) bool { return o.Growth != nil }) {
			t.Error("no history is stored as its growth")
		}
		bot.talk(t, "bob", 1, 10)
		testkit.OK(t, bot.Admin().Erase(t.Context(), "bob"))
		if bot.Say("bob", "hello"); !strings.HasSuffix(bot.Reply("bob").Text, "after") {
			t.Error("the erased history was shown")
		}
	})
}

func TestReadsOfAConversationDoNotGrowWithIt(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Model: wordy, Quiet: atOnce, MaxRate: -1, DedupeWindow: time.Second})
		operator, producer := must(admin.New(bot.js, "")), must(ingest.NewProducer(bot.js, ""))
		cost := func() uint64 {
			before := bot.js.Conn().Stats().InMsgs
			must(operator.Timeline(t.Context(), "ann", admin.Page{Limit: 10}))
			must(operator.Conversations(t.Context(), admin.Page{}))
			if _, err := producer.Edit(t.Context(), "ann", "unknown", "x"); !errors.Is(err, ingest.ErrNotFound) {
				t.Errorf("an edit of an unknown id: %v", err)
			}
			return bot.js.Conn().Stats().InMsgs - before
		}
		bot.talk(t, "ann", 1, 120)
		short := cost()
		bot.talk(t, "ann", 121, 600)
		if long := cost(); long > short*5/4 {
			t.Errorf("they take %d messages from NATS, and %d with five times the turns", short, long)
		}

		var seqs []uint64
		for page := (admin.Page{Limit: 97}); ; {
			timeline := must(operator.Timeline(t.Context(), "ann", page))
			for _, event := range slices.Backward(timeline.Events) {
				seqs = append(seqs, event.Seq)
			}
			if page.Before = timeline.Next; page.Before == 0 {
				break
			}
		}
		if len(seqs) != 1800 || seqs[0] != slices.Max(seqs) || len(slices.Compact(seqs)) != 1800 {
			t.Errorf("the pages have %d entries", len(seqs))
		}
		time.Sleep(time.Minute) // NATS forgets the ids.
		must(producer.Edit(t.Context(), "ann", "m510", "x"))
	})
}

func TestConversationsArePagedByTheirLastEntry(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{})
		var want []string
		for n := range 900 { // Every third wakes an earlier conversation.
			id := fmt.Sprint("c", map[bool]int{true: n / 2, false: n}[n%3 == 0])
			must(bot.Producer().Typing(t.Context(), id))
			want = append(slices.DeleteFunc(want, func(other string) bool { return other == id }), id)
		}
		for _, limit := range []int{7, 500} {
			var got []string
			for page := (admin.Page{Limit: limit}); ; {
				list := must(bot.Admin().Conversations(t.Context(), page))
				for _, c := range list.Conversations {
					got = append(got, c.ID)
				}
				if page.Before = list.Next; page.Before == 0 {
					break
				}
			}
			if slices.Reverse(got); !slices.Equal(got, want) {
				t.Errorf("in pages of %d:\n got %v\nwant %v", limit, got, want)
			}
		}
	})
}
