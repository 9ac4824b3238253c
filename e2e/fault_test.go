package e2e

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

// The embedded server dies with the worker, and nobody writes again.
func TestKillDuringGeneration(t *testing.T) {
	besideChaos(t)
	r := newRig(t)
	r.holdFirstCall()
	w := r.serve()
	w.say("ann", "a")
	r.call(0)
	w.say("bob", "b")
	w.kill()
	w.start()
	if got := r.audit(); got.replies != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestKillDuringDeliveryRepeatsTheSameReply(t *testing.T) {
	besideChaos(t)
	r := newRig(t)
	w, killed := r.serve(), make(chan struct{})
	r.locked(func() { r.onDelivery = func() { w.kill(); close(killed) } })
	w.say("ann", "a")
	testkit.Receive(t, killed)
	w.start()
	testkit.Eventually(t, "the second delivery", func() bool { return len(r.deliveries()) == 2 })
	r.expect(totals{messages: 1, replies: 1, repeats: 1, calls: 1})
}

// The frozen worker wakes with an answer in hand, after another has replied.
func TestAFrozenWorkerDoesNotReplyToo(t *testing.T) {
	besideChaos(t)
	r := newRig(t).outside(1)
	release := r.holdFirstCall()
	frozen := r.serve()
	frozen.say("ann", "a")
	r.call(0)
	frozen.signal(syscall.SIGSTOP)
	other := r.serve()
	r.call(1)
	release()
	r.audit()
	frozen.signal(syscall.SIGCONT)
	other.signal(syscall.SIGTERM)
	other.exitCode()
	frozen.say("ann", "b")
	r.expect(totals{messages: 2, replies: 2, calls: 3})
}

// The lease outlasts the test, so only a handover can lead to a reply.
func TestSIGTERMHandsTurnsOver(t *testing.T) {
	besideChaos(t)
	r := newRig(t).outside(1)
	r.holdFirstCall()
	leaving := r.serve("LEASE_TTL=10m", "DRAIN_TIMEOUT=200ms", "QUIET=1s")
	leaving.say("ann", "generating")
	r.call(0)
	leaving.say("bob", "waiting")
	leaving.signal(syscall.SIGTERM)
	if code := leaving.exitCode(); code != 0 {
		t.Errorf("the exit code is %d", code)
	}
	r.serve("LEASE_TTL=10m")
	if got := r.audit(); got.replies != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestNATSAwayMeansAQuickRefusalAndNoLoss(t *testing.T) {
	besideChaos(t)
	r := newRig(t).outside(1)
	node := r.nodes[0]
	node.kill()
	w := r.launch()
	testkit.Eventually(t, "/healthz during start-up", func() bool { return w.status("GET", "/healthz", "") == http.StatusOK })
	expectRefusal := func() {
		t.Helper()
		began := time.Now()
		if status := w.trySay("ann", "refused"); status != http.StatusServiceUnavailable || time.Since(began) > 5*time.Second {
			t.Errorf("got %d after %v", status, time.Since(began))
		}
		testkit.Eventually(t, "/readyz to fail", func() bool { return w.status("GET", "/readyz", "") == http.StatusServiceUnavailable })
	}
	expectRefusal()

	node.start()
	release := r.holdFirstCall()
	w.ready().say("ann", "a")
	r.call(0)
	node.kill()
	release()
	expectRefusal()
	node.start()
	w.say("bob", "b")
	if got := r.audit(); got.replies != 2 {
		t.Errorf("got %+v", got)
	}
}
