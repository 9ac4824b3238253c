package browser

import (
	"log/slog"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

func TestEachBotHasItsOwnConsole(t *testing.T) {
	t.Parallel()
	host, err := pipeline.StartHost(t.Context(), pipeline.Config{HTTPAddr: "127.0.0.1:0", DataDir: t.TempDir(), Sync: "1h", Logger: slog.New(slog.DiscardHandler)})
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, host.Close()) })
	for _, name := range []string{"acme", "globex"} {
		testkit.OK(t, host.Set(t.Context(), name, pipeline.Config{Model: echo, Token: "token of " + name, Quiet: new(time.Millisecond)}))
		bot, err := host.Bot(name)
		testkit.OK(t, err)
		_, err = bot.Send(t.Context(), "ann", ingest.Message{Text: "hello " + name})
		testkit.OK(t, err)
	}
	page := open(t, host.URL()+"/bots/acme#/conversation?id=ann", "401")
	page.enter("token", "token of acme")
	page.see(".transcript .bot", "re: hello acme")

	page.do(chromedp.Navigate(host.URL() + "/bots/globex" + annsPage))
	page.see("h1", "Sign in")
	page.until("!document.body.innerText.includes('did not accept')")
	page.enter("token", "token of globex")
	page.see(".transcript .bot", "re: hello globex")

	page.do(chromedp.Navigate(host.URL() + "/bots/acme" + annsPage))
	page.see(".transcript .bot", "re: hello acme")
}
