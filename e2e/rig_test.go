package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

// rig is one test's processes, and the stand-ins that they talk to.
type rig struct {
	*standIn
	t       *testing.T
	nodes   []*process
	natsURL string
	workers int
}

func newRig(t *testing.T) *rig { return &rig{standIn: startStandIn(t), t: t} }

// outside starts NATS servers for the workers to share, and does not wait for them.
func (r *rig) outside(n int) *rig {
	var clients, routes []string
	for range n {
		clients, routes = append(clients, testkit.FreeAddr(r.t)), append(routes, testkit.FreeAddr(r.t))
	}
	self, err := os.Executable()
	testkit.OK(r.t, err)
	for i := range n {
		name, dir := fmt.Sprint("nats", i), r.t.TempDir()
		config := fmt.Sprintf("server_name: %s\nlisten: %q\njetstream { store_dir: %q }\n", name, clients[i], dir)
		if n > 1 {
			config += fmt.Sprintf("cluster { name: e2e, listen: %q, routes: [\"nats://%s\"] }\n", routes[i], strings.Join(routes, `", "nats://`))
		}
		path := filepath.Join(dir, "nats.conf")
		testkit.OK(r.t, os.WriteFile(path, []byte(config), 0o600))
		r.nodes = append(r.nodes, spawn(r.t, name, []string{natsConfigEnv + "=" + path}, self))
	}
	r.natsURL = strings.Join(clients, ",")
	return r
}

type worker struct {
	*process
	rig       *rig
	name, url string
}

// launch takes settings without their prefix.
func (r *rig) launch(settings ...string) *worker {
	r.workers++
	name, addr := fmt.Sprint("worker", r.workers), testkit.FreeAddr(r.t)
	all := []string{
		"HTTP_ADDR=" + addr, "QUIET=100ms", "LEASE_TTL=2s", "WEBHOOK_URL=" + r.url + "/webhook",
		"MODEL_KIND=openai", "MODEL_NAME=stand-in", "MODEL_URL=" + r.url + "/" + name,
		"NATS_URL=" + r.natsURL, fmt.Sprint("REPLICAS=", max(len(r.nodes), 1)),
		"NATS_ADDR=" + testkit.FreeAddr(r.t), "DATA_DIR=" + r.t.TempDir(),
	}
	var env []string
	for _, setting := range append(all, settings...) {
		env = append(env, "TURNGATE_"+setting)
	}
	return &worker{process: spawn(r.t, name, env, binary, "serve"), rig: r, name: name, url: "http://" + addr}
}

func (r *rig) serve(settings ...string) *worker { return r.launch(settings...).ready() }

// threeByThree starts a cluster and its workers all at once.
func (r *rig) threeByThree(settings ...string) []*worker {
	r.outside(3)
	workers := []*worker{r.launch(settings...), r.launch(settings...), r.launch(settings...)}
	for _, w := range workers {
		w.ready()
	}
	return workers
}

func (w *worker) ready() *worker {
	w.t.Helper()
	testkit.Eventually(w.t, w.name+" to be ready", func() bool { return w.status("GET", "/readyz", "") == http.StatusOK })
	return w
}

var client = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// status is 0 if no answer came.
func (w *worker) status(method, path, body string) int {
	status, _ := w.call(method, path, body, http.Header{})
	return status
}

func (w *worker) call(method, path, body string, header http.Header) (status int, answer string) {
	req, err := http.NewRequestWithContext(w.t.Context(), method, w.url+path, strings.NewReader(body))
	if err != nil {
		return 0, ""
	}
	req.Header = header
	res, err := client.Do(req)
	if err != nil {
		return 0, ""
	}
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	if err != nil {
		return 0, ""
	}
	return res.StatusCode, string(data)
}

// trySay sends a message whose text is its id, and returns the status.
func (w *worker) trySay(conversation, id string) int {
	status, answer := w.call("POST", "/v1/conversations/"+conversation+"/messages", fmt.Sprintf(`{"id":%q,"text":%[1]q}`, id), http.Header{})
	if status == http.StatusAccepted {
		var ack struct{ Seq uint64 }
		if err := json.Unmarshal([]byte(answer), &ack); err != nil {
			w.t.Errorf("a 202 came with %q: %v", answer, err)
		}
		w.rig.acknowledged(message{conversation, id}, ack.Seq)
	}
	return status
}

// say sends again after a refusal, as a producer should.
func (w *worker) say(conversation string, ids ...string) {
	w.t.Helper()
	for _, id := range ids {
		testkit.Eventually(w.t, id+" to be accepted", func() bool { return w.trySay(conversation, id) == http.StatusAccepted })
	}
}
