package browser

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func serve(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestTheTokenIsAskedForAndSent(t *testing.T) {
	t.Parallel()
	const token = "correct-horse-battery-staple"
	bot := pipelinetest.Start(t, pipeline.Config{Model: echo, Token: token})
	bot.Say("ann", "hello")
	var streamed atomic.Bool
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/events") && r.Header.Get("Authorization") == "Bearer "+token {
			streamed.Store(true)
		}
		bot.Handler().ServeHTTP(w, r)
	}))
	page := open(t, server.URL+annsPage, "401")
	page.enter("token", "wrong")
	page.see("[role=alert]", "did not accept")
	page.enter("token", token)
	page.see(".transcript .bot", "re: hello")
	testkit.Eventually(t, "an event stream with the token", streamed.Load)

	page.do(chromedp.Reload())
	page.see(".transcript .bot", "re: hello")
	page.press("button", "Sign out")
	page.see("h1", "Sign in")
	page.until("sessionStorage.length + localStorage.length === 0 && !document.querySelector('.turn')")
}

func TestBehindAProxyAnOutageIsShownAndEnds(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{Model: echo})
	bot.Say("ann", "hello")
	var down atomic.Bool
	proxy := serve(t, http.StripPrefix("/bots", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "no upstream", http.StatusBadGateway)
			return
		}
		bot.Handler().ServeHTTP(w, r)
	})))
	page := open(t, proxy.URL+"/bots"+annsPage, "502")
	page.see(".transcript .bot", "re: hello")
	down.Store(true)
	page.see("#outage", "502")
	page.see("[data-stale]", "re: hello")
	down.Store(false)
	page.see("#health", "Live")
	page.until("!document.querySelector('[data-stale], #outage p')")
}
