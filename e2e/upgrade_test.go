//go:build upgrade

package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

// released is the commit of the current release.
const released = "4010671"

func buildReleased(t *testing.T) string {
	dir := t.TempDir()
	script := `git -C .. archive "$1" | tar -x -C "$2" && go -C "$2" build -o turngate ./cmd/turngate`
	if out, err := exec.Command("sh", "-c", script, "sh", released, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return filepath.Join(dir, "turngate")
}

// upgrade is some people and an agent, who carry on from a released worker to one of today.
type upgrade struct {
	*rig
	turns    int
	content  string
	versions map[string]string // the document's contents, by ETag
}

const upgradePeople = 6

// saidIn is long, so that outcomes soon store only the growth of their history.
func saidIn(turn int) string { return fmt.Sprintf("turn%03d%s", turn, strings.Repeat(".", 240)) }

// carryOn gives each person some turns, and appends to the document as often.
func (u *upgrade) carryOn(turns int, w *worker) {
	var people sync.WaitGroup
	for person := range upgradePeople {
		people.Go(func() {
			for turn := u.turns; turn < u.turns+turns; turn++ {
				w.say(conversationOf(person), saidIn(turn))
				testkit.Eventually(u.t, "a reply", func() bool {
					return slices.ContainsFunc(u.deliveries(), func(r reply) bool {
						return r.Conversation == conversationOf(person) && slices.Contains(r.Answers, saidIn(turn))
					})
				})
			}
		})
	}
	for turn := u.turns; turn < u.turns+turns; turn++ {
		u.append(turn, w)
	}
	people.Wait()
	u.turns += turns
}

// append adds to the document, under a key that makes a repeat harmless.
func (u *upgrade) append(turn int, w *worker) {
	header := http.Header{"Idempotency-Key": {fmt.Sprint(turn)}}
	res := u.request("PATCH", w.url+"/v1/docs/plan", fmt.Sprintf(`{"append":"%d,"}`, turn), header)
	if _, known := u.versions[res.etag]; !known {
		u.content += fmt.Sprint(turn, ",")
		u.versions[res.etag] = u.content
	}
}

func (u *upgrade) begin(w *worker) (reservation string) {
	u.content = strings.Repeat("The plan so far.\n", 200)
	created := u.request("PUT", w.url+"/v1/docs/plan", u.content, http.Header{"If-None-Match": {"*"}})
	u.versions = map[string]string{created.etag: u.content}
	w.status("POST", "/v1/conversations/paused/pause", "")
	_, answer := w.call("POST", "/v1/reservations/held?ttl=1h", "", http.Header{})
	return regexp.MustCompile(`"token":"([^"]+)"`).FindStringSubmatch(answer)[1]
}

// expectWhole checks all that has been stored, through a worker of today.
func (u *upgrade) expectWhole(w *worker, reservation string) {
	t := u.t
	if got := u.audit(); got.replies != upgradePeople*u.turns {
		t.Errorf("got %+v", got)
	}
	u.locked(func() {
		for _, call := range u.calls {
			var turn int
			_, _ = fmt.Sscanf(call.prompt[len(call.prompt)-1], "turn%3d", &turn)
			if len(call.prompt) != 2*turn+1 || call.prompt[0] != saidIn(0) {
				t.Errorf("%s asked about turn %d with %d messages", call.worker, turn, len(call.prompt))
			}
		}
	})
	u.append(0, w)
	if len(u.versions) != u.turns+1 {
		t.Errorf("%d appends and a repeat made %d versions", u.turns, len(u.versions)-1)
	}
	for etag, want := range u.versions {
		if _, got := w.call("GET", "/v1/docs/plan?version="+strings.Trim(etag, `"`), "", http.Header{}); got != want {
			t.Errorf("version %s ends with %q", etag, got[max(0, len(got)-100):])
		}
	}
	if _, timeline := w.call("GET", "/v1/conversations/paused", "", http.Header{}); !strings.Contains(timeline, `"state":"paused"`) {
		t.Errorf("the pause is gone: %s", timeline)
	}
	for want, header := range map[int]http.Header{http.StatusLocked: {"If-None-Match": {"*"}}, http.StatusOK: {"Turngate-Reservation": {reservation}}} {
		path := map[int]string{http.StatusLocked: "/v1/docs/held", http.StatusOK: "/v1/reservations/held"}[want]
		if status, body := w.call("PUT", path, "", header); status != want {
			t.Errorf("PUT %s got %d %s", path, status, body)
		}
	}
	if status, body := w.call("POST", "/v1/gate/move", `{"path":"plan","to":"moved"}`, http.Header{}); status != http.StatusOK {
		t.Errorf("a commit on the released stream got %d %s", status, body)
	}
	w.expectLosses()
}

func (w *worker) stop() {
	w.signal(syscall.SIGTERM)
	w.exitCode()
}

func TestUpgradeOfAFolder(t *testing.T) {
	u := &upgrade{rig: newRig(t)}
	dir := "DATA_DIR=" + t.TempDir()
	u.binary = buildReleased(t)
	w := u.serve(dir)
	reservation := u.begin(w)
	u.carryOn(6, w)
	w.stop()

	u.binary = binary
	w = u.serve(dir)
	u.carryOn(6, w)
	u.expectWhole(w, reservation)
}
