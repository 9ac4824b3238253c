package e2e

import (
	"context"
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
	nodes   []*node
	natsURL string
	workers int
	binary  string // of the next worker

	requestTimeout time.Duration
}

func newRig(t *testing.T) *rig {
	return &rig{standIn: startStandIn(t), t: t, binary: binary, requestTimeout: client.Timeout}
}

// outside starts NATS servers for the workers to share, and does not wait for them.
func (r *rig) outside(n int) *rig {
	var routes []string
	for range n {
		routes = append(routes, testkit.FreeAddr(r.t))
	}
	for i := range n {
		var cluster string
		if n > 1 {
			cluster = fmt.Sprintf("cluster { name: e2e, listen: %q, routes: %s }\n", routes[i], routeList(routes))
		}
		r.startNode(cluster)
	}
	return r
}

func routeList(addrs []string) string {
	return `["nats://` + strings.Join(addrs, `", "nats://`) + `"]`
}

// node is a NATS server.
type node struct {
	*process
	name, addr, configFile string
}

// startNode adds config to what every server needs.
func (r *rig) startNode(config string) *node {
	self, err := os.Executable()
	testkit.OK(r.t, err)
	name, addr, dir := fmt.Sprint("nats", len(r.nodes)), testkit.FreeAddr(r.t), r.t.TempDir()
	path := filepath.Join(dir, "nats.conf")
	config = fmt.Sprintf("server_name: %s\nlisten: %q\njetstream { store_dir: %q }\n%s", name, addr, dir, config)
	testkit.OK(r.t, os.WriteFile(path, []byte(config), 0o600))
	n := &node{spawn(r.t, name, []string{natsConfigEnv + "=" + path}, self), name, addr, path}
	r.nodes, r.natsURL = append(r.nodes, n), strings.TrimPrefix(r.natsURL+","+addr, ",")
	return n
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
	return &worker{process: spawn(r.t, name, env, r.binary, "serve"), rig: r, name: name, url: "http://" + addr}
}

func (r *rig) serve(settings ...string) *worker { return r.launch(settings...).ready() }

// serveThree starts its workers all at once.
func (r *rig) serveThree(settings ...string) []*worker {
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
	res := w.rig.request(method, w.url+path, body, header)
	return res.status, res.body
}

// response is the zero one if no whole answer came.
type response struct {
	status     int
	body, etag string
}

func (r *rig) request(method, url, body string, header http.Header) response {
	ctx, cancel := context.WithTimeout(r.t.Context(), r.requestTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return response{}
	}
	req.Header = header
	res, err := client.Do(req)
	if err != nil {
		return response{}
	}
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	if err != nil {
		return response{}
	}
	return response{res.StatusCode, string(data), res.Header.Get("ETag")}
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
