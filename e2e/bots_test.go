package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

func TestOneProcessServesAFolderOfBots(t *testing.T) {
	besideChaos(t)
	dir := t.TempDir()
	write := func(name, text string) { testkit.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	write("acme.env", "TURNGATE_MODEL_NAME=acmes-model\r\n")
	write("globex.env", "# no unit\nTURNGATE_QUIET=2\n")
	w := newRig(t).serve("BOTS="+dir, "SYNC=1h")
	prints := func(part string, args ...string) {
		t.Helper()
		if out, _ := w.command(args...).CombinedOutput(); !strings.Contains(string(out), part) {
			t.Errorf("%v printed %s, without %q", args, out, part)
		}
	}
	prints("globex.env: line 2", "status")
	prints("globex.env: line 2", "status", "--bot", "globex")
	prints("Namespace       acme", "status", "--bot", "acme")
	prints("--bot NAME", "conversation", "ls")
	for _, c := range []struct{ method, path, body, part string }{
		{"GET", "/v1/models", "", "acmes-model"},
		{"POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "doc_get"},
		{"GET", "", "", "<title>turngate</title>"},
	} {
		header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		if status, answer := w.call(c.method, "/bots/acme"+c.path, c.body, header); status != http.StatusOK || !strings.Contains(answer, c.part) {
			t.Errorf("%s: got %d %.200s", c.path, status, answer)
		}
	}

	write("globex.env", "TURNGATE_QUIET=2s\n")
	w.signal(syscall.SIGHUP)
	testkit.Eventually(t, "globex to be ready", func() bool { return w.status("GET", "/bots/globex/readyz", "") == http.StatusOK })
	w.signal(syscall.SIGTERM)
	if code := w.exitCode(); code != 0 {
		t.Errorf("it ended with %d", code)
	}
}
