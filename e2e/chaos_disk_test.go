package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
)

// slowDisruptions join the cluster's faults in a long run.
var slowDisruptions = []disruption{
	{"fail the leader's writes", (*chaos).failLeadersWrites},
	{"kill -9 a worker", (*chaos).killWorker},
	{"freeze a worker as it writes a seat", (*chaos).freezeBooker},
}

// failLeadersWrites restarts the node afterwards, as its operator must.
func (c *chaos) failLeadersWrites() {
	leader := c.leader()
	leader.failWrites()
	c.awaitSuccessors(leader)
	time.Sleep(underNewLeaders)
	leader.kill()
	leader.start()
}

// TestChaosOnOneDisk strikes the embedded server's disk under load. None of these faults
// takes a message or a version, so every promise must hold. Other tests take those.
func TestChaosOnOneDisk(t *testing.T) {
	t.Parallel()
	r, dir := newRig(t), t.TempDir()
	c := newChaos(r, *faultSeed)
	w := r.serve(append(c.settings(), "DATA_DIR="+dir)...)
	c.startLoad([]*worker{w}, *faultSeed, 1)

	crash := func(damage func()) func(*chaos) {
		return func(c *chaos) {
			c.busyWorker().kill()
			damage()
			w.start()
		}
	}
	faults := []disruption{
		{"fail all writes", func(*chaos) {
			mend := w.failWrites()
			testkit.Eventually(t, "/readyz to fail", func() bool { return w.status("GET", "/readyz", "") == http.StatusServiceUnavailable })
			mend()
		}},
		{"kill -9, and cut the counters", crash(func() { cut(t, lastBlock(t, dir, counterStream), 1+c.random.Int64N(3000)) })},
	}
	if *faultsFor > 0 {
		faults = append(faults,
			disruption{"kill -9", crash(func() {})},
			disruption{"kill -9, and flip a bit in the counters", crash(func() { flip(t, lastBlock(t, dir, counterStream), `"version"`) })},
			disruption{"kill -9, and lose the responder's consumer", crash(func() {
				testkit.OK(t, os.RemoveAll(filepath.Join(streamDir(dir, chatStream), "obs", names.Consumer)))
			})},
			disruption{"kill -9 while writes fail", func(*chaos) {
				w.failWrites()
				time.Sleep(time.Second)
				w.kill()
				w.start()
			}},
		)
	}
	c.run(faults)
	if lost := w.losses(); len(lost) > 0 {
		t.Errorf("nothing was lost, yet the status has %+v", lost)
	}
}
