package browser

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

const queueCount = `document.querySelector('.top a[href="#/waiting"]').textContent`

// newQueue starts a bot that has handed the named people over, in that order. It echoes any other message.
func newQueue(t *testing.T, config pipeline.Config, people ...string) *pipelinetest.Bot {
	config.Quiet, config.Logger = new(100*time.Millisecond), slog.New(slog.DiscardHandler)
	config.Model = responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		if strings.Contains(turn.Text(), "human") {
			return responder.Answer{Text: "One moment.", Effects: &responder.Effects{Pause: &responder.Pause{}}}, nil
		}
		return responder.Answer{Text: "About " + turn.Pending[0].Text}, nil
	})
	bot := pipelinetest.Start(t, config)
	for _, name := range people {
		_, err := bot.Send(t.Context(), strings.ToLower(name), ingest.Message{Author: name, Text: "a human, please"})
		testkit.OK(t, err)
		bot.Reply(strings.ToLower(name))
	}
	testkit.Eventually(t, "the queue to fill", func() bool {
		status, err := bot.Admin().Status(t.Context())
		return err == nil && status.Waiting == uint64(len(people))
	})
	return bot
}

func TestTheQueueKeepsItsOrderAndADismissalSparesNewWords(t *testing.T) {
	t.Parallel()
	bot := newQueue(t, pipeline.Config{}, "Ann", "Bob", "Cy")
	bot.Say("ann", "<b>anyone there??</b>")
	_, err := bot.Producer().Say(t.Context(), "cy", ingest.Saying{Role: responder.Staff, Text: "Sam here."})
	testkit.OK(t, err)
	bot.Reply("cy")
	page := open(t, bot.URL())
	page.until(queueCount + " === 'Waiting2'")
	page.see("tr[data-key=bob] .badge", "waiting")
	page.until("!document.querySelector('tr[data-key=cy]').textContent.includes('waiting')")
	page.press(".top nav a", "Waiting")
	page.see("tbody tr:first-child", "Ann ann“<b>anyone there??</b>”")

	page.press("tr[data-key=bob] button", "Dismiss")
	page.see("dialog blockquote", "a human, please")
	bot.Say("bob", "it is urgent")
	page.press("dialog button", "Dismiss")
	page.see("#toast", "Dismissed.")
	page.see("tr[data-key=bob]", "it is urgent”wrote during a pause")
	page.expectToFitAPhone()
}

func TestStaffSeeTheQueueAndResumeOffersTheBotsAnswer(t *testing.T) {
	t.Parallel()
	bot := newQueue(t, pipeline.Config{Token: "the-token-of-the-operator", StaffToken: "the-token-of-the-staff"}, "Ann")
	bot.Say("ann", "the opening hours")
	page := open(t, bot.URL()+"/#/waiting", "401")
	page.enter("token", "the-token-of-the-staff")
	page.see("tbody tr", "the opening hours")
	page.until(queueCount + " === 'Waiting1'")
	page.press("tbody a", "Ann")
	page.see(".state .badge", "waiting")

	page.press(".state button", "Resume")
	page.click(page.spotOf("dialog label", "Let the bot answer the 1 message"), 1)
	page.press("dialog button", "Resume")
	page.see("#toast", "still waiting")
	page.press(".state button", "Let the bot answer")
	page.press("dialog button", "Let the bot answer")
	if reply := bot.Reply("ann"); reply.Text != "About the opening hours" {
		t.Errorf("the bot says %q", reply.Text)
	}
	page.see(".thread", "About the opening hours")
	page.until(queueCount + " === 'Waiting'")
	page.until(`[...document.querySelectorAll('.thread .person')].filter(e => e.textContent.includes('opening')).length === 1`)
	if timeline, err := bot.Admin().Timeline(t.Context(), "ann", admin.Page{}); err != nil || timeline.Waiting != nil {
		t.Errorf("she still waits: %+v, %v", timeline.Waiting, err)
	}
}

func TestAPersonStillWaitsWhenAPauseRunsOut(t *testing.T) {
	t.Parallel()
	d := newDesk(t, pipeline.Config{})
	_, err := d.Producer().Pause(t.Context(), "ann", 3*time.Second)
	testkit.OK(t, err)
	d.Say("ann", "anyone there??")
	d.press("nav a", "Waiting")
	d.see("tr[data-key=ann]", "anyone there??”wrote during a pause, and the pause is over")
	d.press("tbody a", "ann")
	d.press(".state button", "Let the bot answer")
	d.press("dialog button", "Let the bot answer")
	d.see(".thread", "re: anyone there??")
	d.until(queueCount + " === 'Waiting'")
}
