//go:build examples

package e2e

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/responder"
)

// The clients must be installed first, by examples/support/check and then e2e/clients/check.
func TestExampleClients(t *testing.T) {
	for language, argv := range map[string][]string{
		"js": {"node", "clients/dist/clients.js"},
		"py": {"../examples/support/python/.venv/bin/python", "clients/clients.py"},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			agent := &mirrorAgent{t: t, calls: map[string]int{}}
			mux := http.NewServeMux()
			mux.HandleFunc("POST /agent", agent.answer)
			mux.HandleFunc("POST /v1/chat/completions", agent.bookingModel)
			mux.HandleFunc("GET /thinking/{conversation}", func(_ http.ResponseWriter, r *http.Request) {
				testkit.Eventually(t, "a call", func() bool { return agent.count(r.PathValue("conversation"), 0) > 0 })
			})
			server := httptest.NewServer(mux)
			t.Cleanup(server.Close)
			w := newRig(t).serve("MODEL_KIND=http", "MODEL_URL="+server.URL+"/agent", "WEBHOOK_URL=", "TOKEN="+shopToken, "LEASE_TTL=1m")
			front := newRig(t).serve("MODEL_KIND=openai", "MODEL_URL="+server.URL+"/v1", "MODEL_NAME=gpt-1", "WEBHOOK_URL=", "TOKEN="+shopToken, "LEASE_TTL=1m")
			mux.Handle("POST /flaky/", http.StripPrefix("/flaky", losingFirstTries(w.url)))

			client := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
			client.Env = environ("TURNGATE_URL="+w.url, "FRONT_URL="+front.url, "TURNGATE_TOKEN="+shopToken, "STAND_IN_URL="+server.URL)
			if output, err := client.CombinedOutput(); err != nil {
				t.Errorf("%v:\n%s", err, output)
			}
			for _, conversation := range []string{language + "-retry", language + "-error"} {
				if calls := agent.count(conversation, 0); calls != 1 {
					t.Errorf("the agent was called %d times for %s", calls, conversation)
				}
			}
		})
	}
}

// losingFirstTries is a proxy that turns the answer to each first try into a 502.
func losingFirstTries(target string) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(target, "http://")})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(res *http.Response) error {
		if res.Request.Header.Get("X-Stainless-Retry-Count") != "1" {
			return errors.New("lost")
		}
		return nil
	}
	return proxy
}

// mirrorAgent previews "a guess", and answers with "system|roles of the history|text". For the
// text "slowly" it previews more and waits until its draft is discarded, and for "fail" it fails.
type mirrorAgent struct {
	t     *testing.T
	mu    sync.Mutex
	calls map[string]int
}

func (a *mirrorAgent) count(conversation string, more int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls[conversation] += more
	return a.calls[conversation]
}

func (a *mirrorAgent) answer(w http.ResponseWriter, r *http.Request) {
	turn := jsonBody[struct {
		Conversation, System, Text string
		History, Pending           []responder.Message
	}](a.t, r)
	a.count(turn.Conversation, 1)
	if turn.Text == "fail" {
		http.Error(w, "no", http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	_, _ = io.WriteString(w, `{"delta": "a guess"}`+"\n")
	_ = http.NewResponseController(w).Flush()
	if turn.Text == "slowly" {
		time.Sleep(200 * time.Millisecond) // Deltas that come closer together are sent as one.
		_, _ = io.WriteString(w, `{"delta": " or two"}`+"\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		return
	}
	var roles []string
	for _, m := range turn.History {
		roles = append(roles, string(m.Role))
	}
	text, _ := json.Marshal(strings.TrimSpace(turn.System + "|" + strings.Join(roles, ",") + "|" + turn.Text + " " + turn.Pending[0].Button))
	_, _ = io.WriteString(w, `{"buttons": [{"id": "undo", "title": "Undo"}], "text": `+string(text)+"}\n")
}
