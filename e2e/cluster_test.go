package e2e

import (
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

// Messages keep landing just as replies commit. One node would hide a commit
// whose condition the cluster does not hold against writes in flight.
func TestRaceOnThreeNodes(t *testing.T) {
	r := newRig(t).outside(3)
	r.thinkFor(10 * time.Millisecond)
	l := newLoad(t, r.serveThree("QUIET=10ms", "MAX_DISCARDS=-1", "LEASE_TTL=20s"), 1)
	l.addUsers(12, 150*time.Millisecond, func(message) {})
	r.call(testkit.Size(100, 400))
	l.stop()
	if got := r.audit(); got.repeats > 0 || got.overtaken > 0 {
		t.Errorf("nothing failed, yet: %+v", got)
	}
}
