package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

const counterStream = "KV_turngate_counters"

func streamDir(dataDir, stream string) string {
	return filepath.Join(dataDir, "jetstream", "$G", "streams", stream)
}

func (n *node) dataDir() string { return filepath.Dir(n.configFile) }

func lastBlock(t *testing.T, dataDir, stream string) string {
	t.Helper()
	blocks, _ := filepath.Glob(filepath.Join(streamDir(dataDir, stream), "msgs", "*.blk"))
	if len(blocks) == 0 {
		t.Fatalf("%s has no block", stream)
	}
	return slices.MaxFunc(blocks, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
}

func sizeOf(t *testing.T, file string) int64 {
	t.Helper()
	info, err := os.Stat(file)
	testkit.OK(t, err)
	return info.Size()
}

// cut takes bytes off the end of a file, as a power cut may.
func cut(t *testing.T, file string, bytes int64) {
	t.Helper()
	testkit.OK(t, os.Truncate(file, max(0, sizeOf(t, file)-bytes)))
}

// flip changes one bit where the file first has the text.
func flip(t *testing.T, file, text string) {
	t.Helper()
	data, err := os.ReadFile(file)
	testkit.OK(t, err)
	at := bytes.Index(data, []byte(text))
	if at < 0 {
		t.Fatalf("%s lacks %q", file, text)
	}
	data[at] ^= 1
	testkit.OK(t, os.WriteFile(file, data, 0o600))
}

type reportedLoss struct {
	Stream, Description, Advice string
	Entries                     uint64
}

type workerStatus struct {
	Backlog uint64
	Losses  []reportedLoss
}

func (w *worker) report() (status workerStatus) {
	w.t.Helper()
	testkit.Eventually(w.t, "the status", func() bool {
		code, body := w.call("GET", "/v1/status", "", http.Header{})
		return code == http.StatusOK && json.Unmarshal([]byte(body), &status) == nil
	})
	return status
}

func (w *worker) losses() []reportedLoss { return w.report().Losses }

// expectLosses checks that the status has one loss for each of those streams, and no other.
func (w *worker) expectLosses(streams ...string) {
	w.t.Helper()
	var got []string
	for _, l := range w.losses() {
		got = append(got, l.Stream)
	}
	if slices.Sort(got); !slices.Equal(got, streams) {
		w.t.Fatalf("the losses are %+v, want one for each of %v", w.losses(), streams)
	}
}
