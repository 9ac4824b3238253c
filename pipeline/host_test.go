package pipeline_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

const (
	hostToken = "the-token-of-the-host"
	acmeToken = "the-token-of-acme-alone"
)

// testHost has no listeners, so that it can run in a bubble.
type testHost struct {
	*pipeline.Host
	t   *testing.T
	dir string
}

// startHost runs the bots of some files, or with nil has no folder.
func startHost(t *testing.T, files map[string]string) *testHost {
	t.Helper()
	h := &testHost{t: t}
	if files != nil {
		h.dir = t.TempDir()
	}
	for name, text := range files {
		h.write(name, text)
	}
	h.Host = must(pipeline.StartHost(t.Context(), pipeline.Config{
		Bots: h.dir, Token: hostToken, DataDir: t.TempDir(), Sync: "1h", Quiet: atOnce, DrainTimeout: 200 * time.Millisecond,
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}))
	t.Cleanup(func() {
		testkit.Settle()
		testkit.OK(t, h.Close())
	})
	return h
}

func (h *testHost) write(name, text string) {
	testkit.OK(h.t, os.WriteFile(filepath.Join(h.dir, name), []byte(text), 0o600))
}

// call calls the API with a token.
func (h *testHost) call(token, method, path, body string) response {
	req := httptest.NewRequestWithContext(h.t.Context(), method, path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+token)
	res := httptest.NewRecorder()
	h.Handler().ServeHTTP(res, req)
	return response{res.Code, res.Header(), res.Body.String()}
}

func (h *testHost) ask(token, bot, text string) response {
	return h.call(token, "POST", "/bots/"+bot+annMessages+"?wait=20s", fmt.Sprintf(`{"text":%q}`, text))
}

// expectBot waits for a bot to have a state, and an error with a text or none.
func (h *testHost) expectBot(name string, state api.BotState, problem string) {
	h.t.Helper()
	testkit.Eventually(h.t, fmt.Sprintf("%s to be %s with %q", name, state, problem), func() bool {
		return slices.ContainsFunc(h.Bots(), func(b api.BotStatus) bool {
			return b.Name == name && b.State == state && strings.Contains(b.Error, problem) && (problem == "") == (b.Error == "")
		})
	})
}

// follow opens an event stream, and returns a channel that is closed when it ends.
func (h *testHost) follow(token, bot string) <-chan struct{} {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		h.call(token, "GET", "/bots/"+bot+"/v1/conversations/ann/events", "").expect(h.t, 200, "")
	}()
	testkit.Settle()
	return ended
}

func saying(text string) pipeline.Config {
	return pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
		return responder.Answer{Text: text}, nil
	})}
}

func TestOneBotsSecretsOpenNoOther(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		h := startHost(t, map[string]string{"acme.env": "TURNGATE_TOKEN=" + acmeToken, "globex.env": "", "initech.env": "# nothing"})
		h.ask(acmeToken, "acme", "for acme").expect(t, 200, "for acme")
		h.ask(hostToken, "acme", "again").expect(t, 200, "again")
		h.ask(hostToken, "globex", "for globex").expect(t, 200, "for globex")
		for _, token := range []string{acmeToken, ""} {
			for _, path := range []string{"/", "/v1/bots", "/metrics", "/bots/globex/v1/status", "/bots/globex/metrics"} {
				h.call(token, "GET", path, "").expect(t, 401, "TURNGATE_TOKEN")
			}
		}
		if seen := h.call(hostToken, "GET", "/bots/globex/v1/conversations/ann", ""); strings.Contains(seen.body, "for acme") {
			t.Errorf("globex has acme's message: %s", seen.body)
		}

		// These two bots sign with the same secret, which is the host's.
		minted := h.call(hostToken, "POST", "/bots/globex/v1/conversations/ann/tokens", "")
		page := strings.Split(minted.body, `"`)[3]
		h.call(page, "POST", "/bots/globex"+annMessages, `{"text":"a"}`).expect(t, 202, "")
		h.call(page, "POST", "/bots/initech"+annMessages, `{"text":"a"}`).expect(t, 401, "not this conversation's")

		h.call(hostToken, "GET", "/v1/bots", "").expect(t, 200, `{"name":"acme","state":"ready"}`)
		h.call(hostToken, "GET", "/metrics", "").expect(t, 200, `turngate_ready{bot="globex"} 1`)
		if own := h.call(acmeToken, "GET", "/bots/acme/metrics", ""); !strings.Contains(own.body, `turngate_messages_total{bot="acme"} 2`) || strings.Contains(own.body, "globex") {
			t.Errorf("acme's metrics are %s", own.body)
		}
		h.call(acmeToken, "GET", "/bots/acme/openapi.json", "").expect(t, 200, `"servers":[{"url":"/bots/acme"}]`)
		h.call(hostToken, "GET", "/bots/nobody/v1/status", "").expect(t, 404, "there is no bot")
		h.call(hostToken, "POST", annMessages, "").expect(t, 404, "/bots/NAME")
		h.call(acmeToken, "GET", "/bots/acme/../globex/v1/status", "").expect(t, 400, "remove it")
		h.call(acmeToken, "POST", "/bots/acme/v1/conversations/a%2Fb/messages", `{"text":"a"}`).expect(t, 202, "")
	})
}

func TestAReplacementRefusesNoRequest(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		h := startHost(t, nil)
		testkit.OK(t, h.Set(t.Context(), "acme", saying("version 0")))
		stream := h.follow(hostToken, "acme")
		var people sync.WaitGroup
		for i := range 5 {
			people.Go(func() {
				for range 4 {
					h.call(hostToken, "POST", fmt.Sprintf("/bots/acme/v1/conversations/p%d/messages?wait=50s", i), `{"text":"hi"}`).expect(t, 200, "version")
				}
			})
		}
		for i := range 3 {
			testkit.OK(t, h.Set(t.Context(), "acme", saying(fmt.Sprint("version ", i+1))))
		}
		people.Wait()
		h.ask(hostToken, "acme", "hi").expect(t, 200, "version 3")
		h.call(hostToken, "GET", "/metrics", "").expect(t, 200, `turngate_turns_total{bot="acme",outcome="replied"} 21`)
		select {
		case <-stream:
			t.Error("a new model ended an event stream")
		default:
		}

		config := saying("with a token")
		config.Token = acmeToken
		testkit.OK(t, h.Set(t.Context(), "acme", config))
		testkit.Receive(t, stream)
	})
}

func TestARemovedBotKeepsItsData(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		h := startHost(t, nil)
		testkit.OK(t, h.Set(t.Context(), "acme", pipeline.Config{Quiet: new(5 * time.Second)}))
		stream := h.follow(hostToken, "acme")
		must(must(h.Bot("acme")).Send(t.Context(), "ann", ingest.Message{Text: "still here?"}))
		testkit.Settle()
		testkit.OK(t, h.Remove("acme"))
		testkit.Receive(t, stream)
		h.ask(hostToken, "acme", "hi").expect(t, 404, "there is no bot")
		expectError(t, h.Remove("acme"), "there is no bot")

		replies := make(chan string, 1)
		testkit.OK(t, h.Set(t.Context(), "acme", pipeline.Config{Receiver: responder.ReceiverFunc(func(_ context.Context, r responder.Reply) error {
			replies <- r.Text
			return nil
		})}))
		if reply := testkit.Receive(t, replies); !strings.Contains(reply, "still here?") {
			t.Errorf("the reply is %q", reply)
		}
		expectError(t, h.Set(t.Context(), "ACME", pipeline.Config{}), "only in case")
		expectError(t, h.Set(t.Context(), "a.b", pipeline.Config{}), "not a namespace")
		expectError(t, h.Set(t.Context(), "globex", pipeline.Config{DataDir: "elsewhere"}), "TURNGATE_DATA_DIR is the host's")
	})
}

func TestAHostFollowsItsFolder(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		h := startHost(t, map[string]string{"acme.env": "TURNGATE_TOKEN=" + acmeToken, "globex.env": "\nTURNGATE_QUIET=2", ".acme.env": "a swap file", "acme.env~": "a backup"})
		h.expectBot("globex", api.BotFailed, "globex.env: line 2: TURNGATE_QUIET")
		h.call("", "POST", "/bots/globex/channels/telegram", "{}").expect(t, http.StatusServiceUnavailable, "not running")
		h.call("", "GET", "/readyz", "").expect(t, 200, "ok")
		if len(h.Bots()) != 2 {
			t.Errorf("the bots are %v", h.Bots())
		}

		for text, problem := range map[string]string{"TURNGATE_TOKEN=new\nTURNGATE_SYNC=1s": "line 2", "": "has become empty"} {
			h.write("acme.env", text)
			testkit.OK(t, h.Reload())
			h.expectBot("acme", api.BotReady, problem)
			h.ask(acmeToken, "acme", "as before").expect(t, 200, "as before")
		}

		h.write("acme.env", "TURNGATE_TOKEN="+acmeToken)
		h.write("globex.env", "TURNGATE_TOKEN="+acmeToken)
		h.expectBot("acme", api.BotReady, "")
		h.expectBot("globex", api.BotFailed, "line 1: TURNGATE_TOKEN: it is also that of the bot acme")

		testkit.OK(t, os.Remove(filepath.Join(h.dir, "acme.env")))
		h.expectBot("globex", api.BotReady, "")
		h.ask(acmeToken, "globex", "hi").expect(t, 200, "hi")
		h.ask(acmeToken, "acme", "hi").expect(t, 404, "there is no bot")

		testkit.OK(t, os.RemoveAll(h.dir))
		expectError(t, h.Reload(), "TURNGATE_BOTS")
		h.expectBot("globex", api.BotReady, "")
	})
}
