package browser

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/internal/usage"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

// zoneAtNoon is a zone in which it is about noon, so that no day ends during a test.
func zoneAtNoon() string { return fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12) }

// seeFigure waits for a figure over one of a card's charts. The first chart is today's, and the second the week's.
func (p *tab) seeFigure(card string, chart int, name, value string) {
	p.t.Helper()
	selector := fmt.Sprintf("[aria-label=%q] figure:nth-child(%d) dl div", card, chart)
	p.until(element(selector, name) + "?.lastChild.textContent === " + literal(value))
}

func TestTheOwnerSeesTheDayAndTheWeek(t *testing.T) {
	t.Parallel()
	model := responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
		return responder.Answer{Text: "ok", Usage: &responder.Usage{Input: 900, Output: 100, Cached: 600}, Effects: &responder.Effects{Pause: &responder.Pause{}}}, nil
	})
	bot := pipelinetest.Start(t, pipeline.Config{Model: model, TimeZone: zoneAtNoon(), DailyTokens: 20_000, Logger: slog.New(slog.DiscardHandler)})
	page := open(t, bot.URL())
	page.press("nav a", "Usage")
	page.seeFigure("Turns", 1, "Turns", "0")
	page.seeFigure("Waits", 2, "Median", "none")
	page.until("!document.querySelector('.bars rect')")

	log := journal.Log{JetStream: testkit.Connect(t, bot.NATSURL()), Namespace: names.Default}
	earlier := usage.NewMeter(usage.Config{Log: log, Now: func() time.Time { return time.Now().Add(-48 * time.Hour) }})
	earlier.Ended(journal.Outcome{Result: journal.Failed, Answers: []string{"a", "b", "c"}})
	earlier.Discarded(journal.Draft{Discarded: "superseded"})
	earlier.Charge(t.Context(), usage.Hold{}, &chat.Usage{Input: 4000, Estimated: true}, true)
	testkit.OK(t, earlier.Store(t.Context()))
	bot.Say("ann", "hi")
	bot.Reply("ann")
	testkit.Eventually(t, "the turn's wait", func() bool {
		report, err := bot.Admin().Usage(t.Context(), time.Now().Add(-time.Hour))
		return err == nil && len(report.Waits) > 0
	})
	page.until("dispatchEvent(new Event('recovered'))") // It loads again at once.

	page.seeFigure("Turns", 1, "Turns", "1")
	page.seeFigure("Turns", 2, "Failed", "1")
	page.seeFigure("Messages joined", 2, "Joined", "2")
	page.seeFigure("Tokens", 1, "Used", "1,000")
	page.seeFigure("Tokens", 1, "Cached", "600")
	page.seeFigure("Tokens", 2, "Used", "about 5,000")
	page.seeFigure("Handovers", 1, "Handovers", "1")
	page.see("[aria-label='Drafts discarded']", "1 draft: a newer message arrived")
	page.see("[aria-label=Budget]", "19,000 are left today")
	page.see("[aria-label=Tokens] .bars text", "≈")
	page.see("table[aria-label='Tokens, 7 days, by the day'] tr:nth-child(5)", "about 4,000")
	page.until("document.querySelectorAll('[aria-label=Waits] .bars[role=img] .solid').length === 2")
	page.expectToFitAPhone()
}

func TestAHostsPageHasARowForEachBot(t *testing.T) {
	t.Parallel()
	const token = "the-token-of-the-host"
	folder := t.TempDir()
	for name, settings := range map[string]string{"acme": "TURNGATE_TOKEN=the-token-of-acme", "globex": "TURNGATE_STAFF_TOKEN=the-token-of-the-staff", "wrong": "TURNGATE_QUIET=2"} {
		testkit.OK(t, os.WriteFile(filepath.Join(folder, name+".env"), []byte(settings+"\n"), 0o600))
	}
	host, err := pipeline.StartHost(t.Context(), pipeline.Config{
		Bots: folder, Token: token, TimeZone: zoneAtNoon(), Quiet: new(time.Millisecond),
		HTTPAddr: "127.0.0.1:0", NATSAddr: "127.0.0.1:0", DataDir: t.TempDir(), Sync: "1h", Logger: slog.New(slog.DiscardHandler),
	})
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, host.Close()) })
	acme, err := host.Bot("acme")
	testkit.OK(t, err)
	_, err = acme.Send(t.Context(), "ann", ingest.Message{Text: "hello"})
	testkit.OK(t, err)
	log := journal.Log{JetStream: testkit.Connect(t, host.NATSURL(), nats.Token(token)), Namespace: "globex"}
	_, revision, err := log.Note(t.Context(), names.Losses)
	testkit.OK(t, err)
	const lost = `{"losses":[{"stream":"GLOBEX_DOCS","entries":91,"cause":"damage","noticed":%[1]q}],"repaired":%[1]q}`
	_, err = log.SetNote(t.Context(), names.Losses, fmt.Appendf(nil, lost, time.Now().Format(time.RFC3339)), revision)
	testkit.OK(t, err)
	testkit.Eventually(t, "acme's turn", func() bool {
		report, err := acme.Admin().Usage(t.Context(), time.Now().Add(-time.Hour))
		return err == nil && report.Turns == 1
	})

	page := open(t, host.URL(), "401")
	page.enter("token", "the-token-of-acme")
	page.see(".error", "did not accept")
	page.enter("token", token)
	page.see("main", "3 bots, 2 in trouble.")
	page.see("tr:first-child[data-key=wrong]", "TURNGATE_QUIET")
	page.see("tr[data-key=acme] td:nth-child(2)", "1")
	page.see("tr:nth-child(2)[data-key=globex]", "storage lost entries")
	page.expectToFitAPhone()

	page.press("td a", "globex")
	page.see("[aria-label='Storage losses']", "91")
	page.goTo("#/conversations")
	page.see("#losses", "Storage has lost entries")

	page.press("button", "Sign out")
	page.enter("token", "the-token-of-the-staff")
	page.see("h1", "Conversations")
	page.goTo("#/usage")
	page.see("h1", "Not for staff")
	page.until(element("nav a", "Usage") + ".hidden && !document.querySelector('#losses p')")
}
