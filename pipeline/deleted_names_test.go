package pipeline_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// expectNames checks the names of the rows that a search finds.
func (b *testBot) expectNames(search string, want ...string) {
	b.t.Helper()
	var got []string
	for _, row := range must(b.Admin().Search(b.t.Context(), admin.Filter{Search: search}, admin.Page{})).Conversations {
		got = append(got, row.Name)
	}
	if !slices.Equal(got, want) {
		b.t.Errorf("%q finds %q, and not %q", search, got, want)
	}
}

// expectNowhere checks that no search finds a word, and that nothing which staff read of Ann's conversation has it.
func (b *testBot) expectNowhere(word string) {
	b.t.Helper()
	b.expectNames(word)
	for _, path := range []string{"conversations", "conversations?state=waiting", "conversations/ann", "conversations/ann?turns=20", "failures"} {
		if body := b.request("GET", "/v1/"+path, "").body; strings.Contains(body, word) {
			b.t.Errorf("%s has %q: %s", path, word, body)
		}
	}
}

// flaky is a receiver that asks for a long wait while it is down. Meanwhile the conversation's counter stands still.
type flaky struct{ down atomic.Bool }

func (f *flaky) Receive(context.Context, responder.Reply) error {
	if f.down.Load() {
		return responder.RetryAfter(errors.New("down"), 30*time.Minute)
	}
	return nil
}

func TestADeletedMessageNamesNobody(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		ctx, config := t.Context(), saying("noted")
		config.DataDir, config.Retention = t.TempDir(), new(time.Second)
		bot := start(t, config)
		write := func(author, text string) string {
			defer settled(t, bot.js)
			return send(t, bot, ingest.Message{Author: author, Text: text})
		}
		write("José", "hola")
		first := write("Olga", "hello")
		must(bot.Producer().Pause(ctx, "ann", 0))
		write("José", "anyone?")
		second := write("Olga", "a slip")

		must(bot.Producer().Edit(ctx, "ann", second, "a secret"))
		bot.expectNowhere("slip")
		bot.expectNames("", "Olga")
		must(bot.Producer().Delete(ctx, "ann", second))
		bot.expectNowhere("secret")
		bot.expectNames("", "José")
		bot.expectNames("olga", "Olga")

		must(bot.Producer().Delete(ctx, "ann", first))
		expectOnlyJose := func() {
			t.Helper()
			bot.expectNowhere("Olga")
			bot.expectNames("jose", "José")
			bot.request("GET", "/v1/conversations?state=waiting", "").expect(t, 200, `"text":"anyone?"`)
		}
		expectOnlyJose()
		settled(t, bot.js)
		expectOnlyJose()

		testkit.OK(t, bot.Close())
		bot = start(t, config)
		expectOnlyJose()
		testkit.Eventually(t, "retention", func() bool {
			time.Sleep(time.Second)
			return must(bot.Admin().Timeline(ctx, "ann", admin.Page{})).Events[0].Seq > 1
		})
		expectOnlyJose()

		testkit.OK(t, bot.Admin().Erase(ctx, "ann"))
		bot.expectNowhere("José")
	})
}

func TestADeletedMessageNamesNobodyWhileItsReplyWaits(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		receiver := &flaky{}
		receiver.down.Store(true)
		config := saying("noted")
		config.Receiver = receiver
		bot := start(t, config)
		id := send(t, bot, ingest.Message{Author: "Olga", Text: "hello"})
		bot.awaitListed("retrying", "ann")
		bot.expectNames("olga", "Olga")
		must(bot.Producer().Delete(t.Context(), "ann", id))
		bot.expectNowhere("Olga")
	})
}

func TestADeletedMessageNamesNobodyAmongTheFailures(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Model: responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
			return responder.Answer{}, responder.Permanent(errors.New("no credit"))
		})})
		id := send(t, bot, ingest.Message{Author: "Olga", Text: "hello"})
		settled(t, bot.js)
		bot.request("GET", "/v1/failures", "").expect(t, 200, "Olga")
		must(bot.Producer().Delete(t.Context(), "ann", id))
		bot.expectNowhere("Olga")
	})
}
