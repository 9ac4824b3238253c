package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

// The gaps add up to more than the window, so each message must have reset it.
func TestABurstGetsOneReply(t *testing.T) {
	besideChaos(t)
	r := newRig(t)
	w := r.serve("QUIET=2s", "MAX_WAIT=1m")
	for i := range 8 {
		w.say("ann", fmt.Sprint("m", i))
		time.Sleep(350 * time.Millisecond)
	}
	r.expect(totals{messages: 8, replies: 1, calls: 1})
}

func TestAMessageDuringGenerationCancelsTheCall(t *testing.T) {
	besideChaos(t)
	r := newRig(t).outside(1)
	r.holdFirstCall()
	busy, other := r.serve("LEASE_TTL=1m"), r.serve("LEASE_TTL=1m")
	busy.say("ann", "a")
	if r.call(0).worker != busy.name {
		other = busy
	}
	other.say("ann", "b")
	r.expect(totals{messages: 2, replies: 1, calls: 2})
	if !r.call(0).cancelled {
		t.Error("the stale call was not cancelled")
	}
}

func TestNonStopTypingIsAnswered(t *testing.T) {
	besideChaos(t)
	r := newRig(t)
	r.thinkFor(time.Second)
	w := r.serve("QUIET=1m", "MAX_WAIT=300ms", "MAX_DISCARDS=2")
	sent := 0
	testkit.Eventually(t, "a reply while typing goes on", func() bool {
		sent++
		w.say("ann", fmt.Sprint("m", sent))
		time.Sleep(50 * time.Millisecond)
		return len(r.deliveries()) > 0
	})
	if got := r.audit(); !r.deliveries()[0].Overtaken || got.calls > 3*got.replies {
		t.Errorf("got %+v; want an overtaken reply first, and at most 3 calls for each", got)
	}
}

func TestDuplicatesAreStoredOnce(t *testing.T) {
	besideChaos(t)
	r := newRig(t)
	release := r.holdFirstCall()
	w := r.serve("LEASE_TTL=1m")
	var copies sync.WaitGroup
	for range 8 {
		copies.Go(func() {
			if status := w.trySay("ann", "a"); status != http.StatusAccepted {
				t.Errorf("a copy got %d", status)
			}
		})
	}
	copies.Wait()
	r.call(0)
	w.say("ann", "a")
	release()
	r.audit()
	w.kill()
	w.start()
	w.ready().say("ann", "a")
	r.expect(totals{messages: 1, replies: 1, calls: 1})
}
