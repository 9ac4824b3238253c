package e2e

import (
	"bytes"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

// command prepares a client of the worker.
func (w *worker) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), binary, args...)
	cmd.Env = environ("TURNGATE_URL=" + w.url)
	return cmd
}

func TestChatShowsATurn(t *testing.T) {
	besideChaos(t)
	r := newRig(t)
	r.holdFirstCall()
	var screen bytes.Buffer
	chat := r.serve("LEASE_TTL=1m", "QUIET=1s").command("chat", "ann")
	chat.Stdout, chat.Stderr = &screen, &screen
	keyboard, err := chat.StdinPipe()
	testkit.OK(t, err)
	testkit.OK(t, chat.Start())
	_, _ = io.WriteString(keyboard, "\uFEFFtable for two\r\n\r\n")
	r.call(0)
	_, _ = io.WriteString(keyboard, "make it four")
	testkit.OK(t, keyboard.Close())
	testkit.OK(t, chat.Wait())
	rest := screen.String()
	for _, want := range []string{"waiting", "drafting a reply to 1 message", "draft discarded", "waiting", "2 messages", "bot> 1\n     table for two\n     make it four\n"} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of place in:\n%s", want, &screen)
		}
	}
}

func TestChatDoesNotLetTextDriveTheTerminal(t *testing.T) {
	besideChaos(t)
	chat := newRig(t).serve("MODEL_KIND=echo", "ECHO_DELAY=0s").command("chat")
	chat.Stdin = strings.NewReader("a\x1b[2Jb\n")
	if out, err := chat.CombinedOutput(); err != nil || !strings.HasSuffix(string(out), "bot> a\uFFFD[2Jb\n") {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestCommandsSayWhatToDo(t *testing.T) {
	besideChaos(t)
	w := newRig(t).launch("QUIET=soon")
	if code := w.exitCode(); code != 1 || !strings.Contains(w.output(), `TURNGATE_QUIET is "soon"`) {
		t.Errorf("serve ended with %d: %s", code, w.output())
	}
	if out, err := w.command("chat").CombinedOutput(); err == nil || !strings.Contains(string(out), "start `turngate serve`") {
		t.Errorf("chat ended with %v: %s", err, out)
	}
}

func TestConversationCommands(t *testing.T) {
	besideChaos(t)
	r := newRig(t)
	w := r.serve("MODEL_URL=" + r.url + "/no/such/model")
	operator := w.shell("")
	w.say("ann", "a")
	testkit.Eventually(t, "the failure", func() bool { return strings.Contains(operator.run(0, "", "", "conversation", "failures"), "404") })
	operator.run(0, "Now idle: the last turn failed", "", "conversation", "show", "ann")
	operator.run(0, "failed: ", "", "conversation", "ls", "AN", "--state", "failed")
	operator.run(0, "retrying", "", "conversation", "retry", "ann", "2")
	operator.run(4, "retried already", "", "conversation", "retry", "ann", "2")
	operator.run(0, `"seq"`, "", "conversation", "pause", "ann", "--for", "1h", "--json")
	operator.run(0, "Now paused until", "", "conversation", "show", "ann")
	operator.run(0, "resume is stored", "", "conversation", "resume", "ann")
	operator.run(0, "ann", "", "conversation", "ls")
	operator.run(0, "erased", "", "conversation", "erase", "ann")
	operator.run(4, "no conversation", "", "conversation", "show", "ann")
}

func TestConfigHidesEverySecretAndPointsOutATypo(t *testing.T) {
	besideChaos(t)
	config := exec.CommandContext(t.Context(), binary, "config")
	names, err := config.Output()
	testkit.OK(t, err)
	config = exec.CommandContext(t.Context(), binary, "config", "--json")
	config.Env = environ("TURNGATE_QUITE=1s", "TURNGATE_QUIET=3s")
	for _, name := range regexp.MustCompile(`TURNGATE_\w*(TOKEN|SECRET|API_KEY|URL)\b`).FindAllString(string(names), -1) {
		config.Env = append(config.Env, name+"=https://u:hunter2@a.test/?key=hunter2")
	}
	out, err := config.CombinedOutput()
	for _, want := range []string{`{"name":"TURNGATE_QUIET","value":"3s"}`, `"TURNGATE_TOKEN","value":"(hidden)"`, "did you mean TURNGATE_QUIET?", "not a list of NATS URLs"} {
		if !strings.Contains(string(out), want) || strings.Contains(string(out), "hunter2") || err == nil {
			t.Fatalf("want %s and no secret; got %v: %s", want, err, out)
		}
	}
}

func TestStatusAndVersion(t *testing.T) {
	besideChaos(t)
	w := newRig(t).serve("QUIET=1m", "MAX_WAIT=1m", "QUITE=1s")
	w.say("ann", "a")
	operator := w.shell("")
	operator.run(0, "ago, in ann\nFailures        0", "", "status")
	operator.run(0, `"backlog":1`, "", "status", "--json")
	operator.run(0, "stores format 3", "", "version")
	operator.run(0, "conversation", "", "__complete", "conv")
	if !strings.Contains(w.output(), "did you mean TURNGATE_QUIET?") {
		t.Error("serve did not point out the typo")
	}
}

func TestDemoBurst(t *testing.T) {
	besideChaos(t)
	out, err := exec.CommandContext(t.Context(), binary, "demo", "burst").Output()
	if err != nil || !regexp.MustCompile(`(?s)four is booked.*\nreplies +4 +replies +1\nstale replies +[1-3] +stale replies +0\n`).Match(out) {
		t.Errorf("got %v:\n%s", err, out)
	}
}

func TestBenchLeavesNothingBehind(t *testing.T) {
	besideChaos(t)
	url := testkit.Server(t)
	for _, server := range []string{url, ""} {
		bench := exec.CommandContext(t.Context(), binary, "bench", "--conversations", "20", "--turns", "2")
		bench.Env = environ("TURNGATE_NATS_URL=" + server)
		if out, err := bench.CombinedOutput(); err != nil || !strings.Contains(string(out), "120 messages") || !strings.Contains(string(out), "answered once") {
			t.Errorf("got %v: %s", err, out)
		}
	}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGHUP} {
		bench := spawn(t, "bench", []string{"TURNGATE_NATS_URL=" + url}, binary, "bench", "--conversations", "20", "--model-time", "1m")
		testkit.Eventually(t, "progress", func() bool { return strings.Contains(bench.output(), "messages stored") })
		bench.signal(signal)
		if code, out := bench.exitCode(), bench.output(); code != 1 || !strings.Contains(out, "interrupted") || strings.Contains(out, "not answered") {
			t.Errorf("after %v it exited with %d: %s", signal, code, out)
		}
	}
	for name := range testkit.Connect(t, url).StreamNames(t.Context()).Name() {
		t.Errorf("%s is left", name)
	}
}
