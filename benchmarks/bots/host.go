package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/turngate/turngate/benchmarks/internal/process"
	"github.com/turngate/turngate/benchmarks/internal/web"
)

// patience is how long a reply may take before it counts as lost.
const patience = time.Minute

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// host is a turngate with a folder of bots. Each has an agent and a webhook of its own, which this process serves.
type host struct {
	process.Server
	setup
	url, dir string
	outside  *httptest.Server
	awaited  sync.Map // It holds a channel for each conversation whose reply is waited for.
}

// setup is what sets one host apart from another.
type setup struct {
	quiet time.Duration
	// routes, such as "POST /bot0/agent", replace a bot's healthy agent or webhook.
	routes map[string]http.HandlerFunc
	// refusesFlood makes a webhook answer 503 to every reply that is not waited for.
	refusesFlood bool
}

// startHost returns once every bot is ready.
func startHost(ctx context.Context, s settings, bots int, with setup) (_ *host, err error) {
	h := &host{setup: with, url: fmt.Sprint("http://127.0.0.1:", s.port)}
	if h.dir, err = os.MkdirTemp("", "turngate-bots-"); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{bot}/agent", answer)
	mux.HandleFunc("POST /{bot}/webhook", h.receive)
	for route, handler := range h.routes {
		mux.HandleFunc(route, handler)
	}
	h.outside = httptest.NewServer(mux)
	if err := h.launch(ctx, s, bots); err != nil {
		h.cleanUp()
		return nil, err
	}
	return h, nil
}

func botName(i int) string { return fmt.Sprint("bot", i) }

func (h *host) launch(ctx context.Context, s settings, bots int) (err error) {
	folder := filepath.Join(h.dir, "bots")
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	for i := range bots {
		file := fmt.Appendf(nil, "TURNGATE_MODEL_KIND=http\nTURNGATE_MODEL_URL=%s/%s/agent\nTURNGATE_WEBHOOK_URL=%[1]s/%[2]s/webhook\n", h.outside.URL, botName(i))
		if err := os.WriteFile(filepath.Join(folder, botName(i)+".env"), file, 0o600); err != nil {
			return err
		}
	}
	cmd := exec.Command(s.turngate, "serve")
	cmd.Env = []string{
		fmt.Sprint("TURNGATE_HTTP_ADDR=127.0.0.1:", s.port),
		fmt.Sprint("TURNGATE_NATS_ADDR=127.0.0.1:", s.port+1),
		"TURNGATE_DATA_DIR=" + filepath.Join(h.dir, "data"),
		"TURNGATE_BOTS=" + folder,
		fmt.Sprint("TURNGATE_QUIET=", h.quiet),
		"TURNGATE_DRAIN_TIMEOUT=1s",
	}
	var readyURLs []string
	for i := range bots {
		readyURLs = append(readyURLs, h.url+"/bots/"+botName(i)+"/readyz")
	}
	h.Server, err = process.Start(ctx, cmd, filepath.Join(h.dir, "log"), readyURLs...)
	return err
}

func (h *host) close() {
	h.Stop()
	h.cleanUp()
}

func (h *host) cleanUp() {
	h.outside.Close()
	_ = os.RemoveAll(h.dir)
}

// text is of the length of an ordinary message or reply.
var text = strings.Repeat("some words ", 20)

func answer(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintf(w, `{"text":%q}`, text) }

func (h *host) receive(w http.ResponseWriter, r *http.Request) {
	var reply struct{ Conversation string }
	_ = json.NewDecoder(r.Body).Decode(&reply) // A reply that cannot be read is missed.
	if came, ok := h.awaited.LoadAndDelete(r.PathValue("bot") + "/" + reply.Conversation); ok {
		close(came.(chan struct{}))
	} else if h.refusesFlood {
		refuse(w, r)
	}
}

func (h *host) send(ctx context.Context, bot, conversation string) error {
	url := h.url + "/bots/" + bot + "/v1/conversations/" + conversation + "/messages"
	_, err := web.Post(ctx, client, url, fmt.Sprintf(`{"text":%q}`, text), http.StatusAccepted)
	return err
}

// ask returns the time from sending a message until the webhook has its reply, without the window.
func (h *host) ask(ctx context.Context, bot, conversation string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	came, began := make(chan struct{}), time.Now()
	h.awaited.Store(bot+"/"+conversation, came)
	if err := h.send(ctx, bot, conversation); err != nil {
		return 0, err
	}
	select {
	case <-came:
		return time.Since(began) - h.quiet, nil
	case <-ctx.Done():
		return 0, fmt.Errorf("no reply from %s: %w", bot, ctx.Err())
	}
}
