package browser

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func TestAnOwnerOnAPhoneSeesWhichBotsNeedSomeone(t *testing.T) {
	t.Parallel()
	const token = "the-token-of-the-host"
	host, err := pipeline.StartHost(t.Context(), pipeline.Config{Token: token, HTTPAddr: "127.0.0.1:0", DataDir: t.TempDir(), Sync: "1h", Logger: slog.New(slog.DiscardHandler)})
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, host.Close()) })
	failing := func(err error) pipeline.Config {
		return pipeline.Config{Model: echo, Receiver: responder.ReceiverFunc(func(context.Context, responder.Reply) error { return err })}
	}
	busy := "busy" + strings.Repeat("w", 60) // No name is longer.
	for name, config := range map[string]pipeline.Config{
		"down":    failing(responder.RetryAfter(errors.New("down"), time.Hour)),
		"refused": failing(responder.Permanent(errors.New("gone"))),
		busy: answering(func(responder.Turn) responder.Answer {
			return responder.Answer{Text: "One moment.", Effects: &responder.Effects{Pause: &responder.Pause{}}}
		}),
	} {
		config.Quiet = new(time.Millisecond)
		testkit.OK(t, host.Set(t.Context(), name, config))
		bot, err := host.Bot(name)
		testkit.OK(t, err)
		_, err = bot.Send(t.Context(), "c1", ingest.Message{Author: "Ann Lee", Text: "hello"})
		testkit.OK(t, err)
		testkit.Eventually(t, "the turn of "+name, func() bool {
			status, err := bot.Admin().Status(t.Context())
			return err == nil && status.Retrying+status.Failures+status.Waiting == 1
		})
	}

	page := open(t, host.URL(), "401")
	page.enter("token", token)
	page.see("main", "3 bots, 2 in trouble.")
	page.see("tr[data-key=down]", "1 not delivered yet")
	page.see("tr[data-key=refused]", "1 failure")
	page.see("tr[data-key="+busy+"]", "1 waiting")
	page.expectToFitAPhone()

	page.press("td a", busy)
	page.see("#health", "Live")
	page.expectToFitAPhone()
	page.press("nav a", "Conversations")
	page.enter("search", "lee")
	page.until(`location.hash.includes("lee") && document.querySelector("tbody tr")?.getBoundingClientRect().bottom < 500`)
	page.press("tbody a", "Ann Lee")
	page.see("h1", "Ann Lee")
	page.press("#health a", "All bots")
	page.press("td a", "down")
	page.see("#health", "Live · down")
	page.until(`(badge => badge.scrollWidth <= badge.clientWidth)(document.querySelector("#health .badge"))`)
}

func TestStaffWhoMistypeAnIdGetNoBoxToAnswerIn(t *testing.T) {
	t.Parallel()
	d := newDesk(t, pipeline.Config{}, "404")
	d.goTo("#/conversation?id=anne")
	d.see("main", "no conversation")
	d.until(`!document.querySelector("main textarea, .state button")`)
}
