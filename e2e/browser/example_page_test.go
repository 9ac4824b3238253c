package browser

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

const pageToken = "the-token-of-the-example-page"

// startExample runs examples/page, and returns its origin.
func startExample(t *testing.T, turngate string) string {
	binary := filepath.Join(t.TempDir(), "page")
	if output, err := exec.Command("go", "build", "-C", "../..", "-o", binary, "./examples/page").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	app := exec.CommandContext(t.Context(), binary)
	app.Env = append(os.Environ(), "PORT=0", "TURNGATE_URL="+turngate, "TURNGATE_TOKEN="+pageToken)
	output, err := app.StdoutPipe()
	testkit.OK(t, err)
	testkit.OK(t, app.Start())
	t.Cleanup(func() { _ = app.Wait() })
	origin, err := bufio.NewReader(output).ReadString('\n')
	testkit.OK(t, err)
	return strings.TrimSpace(origin)
}

func TestTheExamplePage(t *testing.T) {
	t.Parallel()
	var bot *pipelinetest.Bot
	var offline, shortLived atomic.Bool
	var minted atomic.Int32
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if offline.Load() {
			panic(http.ErrAbortHandler)
		}
		if strings.HasSuffix(r.URL.Path, "/tokens") {
			if minted.Add(1); shortLived.Swap(false) {
				r.Body, r.ContentLength = io.NopCloser(strings.NewReader(`{"ttl": "1s"}`)), -1
			}
		}
		bot.Handler().ServeHTTP(w, r)
	}))
	origin := startExample(t, "http://"+front.Listener.Addr().String())
	conversations := make(chan string, 100)
	bot = pipelinetest.Start(t, pipeline.Config{Token: pageToken, AllowedOrigins: []string{origin}, Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		if conversations <- turn.Conversation; turn.Text() == "<b>two</b>" {
			turn.Preview("<i>For two")
			<-ctx.Done()
		}
		buttons := []responder.Button{{ID: "undo:7", Title: "<u>Undo"}}
		return responder.Answer{Text: "re: " + turn.Text() + turn.Pending[0].Button, Extras: &responder.Extras{Buttons: buttons}}, nil
	})})
	front.Start()
	t.Cleanup(front.Close)

	page := open(t, origin, "401", "net::ERR_")
	page.enter("text", "<b>two</b>")
	page.see("#preview", "<i>For two")
	page.enter("text", "no, four")
	page.see(".reply", "re: <b>two</b>\nno, four")
	page.until(`document.querySelector("#preview").textContent === ""`)
	page.press("#log button", "<u>Undo")
	page.see(".reply", "undo:7")

	conversation := testkit.Receive(t, conversations)
	say := func(text string) {
		_, err := bot.Producer().Say(t.Context(), conversation, ingest.Saying{Role: responder.Staff, Author: "Sam", Text: text})
		testkit.OK(t, err)
		for bot.Reply(conversation).Text != text {
			continue
		}
	}
	offline.Store(true)
	front.CloseClientConnections()
	page.see("#status", "Reconnecting")
	say("while you were away")
	offline.Store(false)
	page.see(".reply", "Sam: while you were away")

	// A reload gets the conversation again, here with a token that expires under it.
	before := minted.Load()
	shortLived.Store(true)
	page.do(chromedp.Navigate(origin))
	testkit.Eventually(t, "a new token", func() bool { return minted.Load() >= before+2 })
	say("with a new token")
	page.see(".reply", "Sam: with a new token")
	page.until(`document.querySelectorAll(".message").length === 3 && document.querySelectorAll(".reply").length === 4 && !document.querySelector("b, i, u")`)
	page.expectToFitAPhone()

	_, err := bot.Send(t.Context(), conversation, ingest.Message{ID: "m1", Text: "at seven"})
	testkit.OK(t, err)
	page.see(".reply", "re: at seven")
	_, err = bot.Producer().Edit(t.Context(), conversation, "m1", "at <b>eight")
	testkit.OK(t, err)
	say("edited") // This wakes the stream before its next check.
	page.see(".message", "at <b>eight")
	_, err = bot.Producer().Delete(t.Context(), conversation, "m1")
	testkit.OK(t, err)
	say("deleted")
	page.until(`document.querySelectorAll(".message").length === 3`)
	testkit.OK(t, bot.Admin().Erase(t.Context(), conversation))
	page.until(`document.querySelector("#log").textContent === ""`)
}
