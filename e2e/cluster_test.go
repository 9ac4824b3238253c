package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"syscall"
	"testing"
	"time"
)

// crowd has users write until stop is called. Each sends a message to one
// worker after another until it is accepted.
func crowd(t *testing.T, workers []*worker, users int, longestGap time.Duration) (stop func()) {
	var writing sync.WaitGroup
	stopped := make(chan struct{})
	for user := range users {
		writing.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(user)))
			for n := 0; ; {
				if workers[random.IntN(len(workers))].trySay(fmt.Sprint("u", user), fmt.Sprint("m", n)) == http.StatusAccepted {
					n++
				}
				select {
				case <-time.After(time.Duration(random.Int64N(int64(longestGap)))):
				case <-stopped:
					return
				}
			}
		})
	}
	stop = sync.OnceFunc(func() {
		close(stopped)
		writing.Wait()
	})
	t.Cleanup(stop)
	return stop
}

// Messages keep landing just as replies commit. One node would hide a commit
// whose condition the cluster does not hold against writes in flight.
func TestRaceOnThreeNodes(t *testing.T) {
	r := newRig(t)
	r.thinkFor(10 * time.Millisecond)
	stop := crowd(t, r.threeByThree("QUIET=10ms", "MAX_DISCARDS=-1", "LEASE_TTL=20s"), 12, 150*time.Millisecond)
	r.call(400)
	stop()
	if got := r.audit(); got.repeats > 0 || got.overtaken > 0 {
		t.Errorf("nothing failed, yet: %+v", got)
	}
}

func TestFaultsOnThreeNodes(t *testing.T) {
	r := newRig(t)
	r.thinkFor(100 * time.Millisecond)
	workers := r.threeByThree()
	stop := crowd(t, workers, 12, 600*time.Millisecond)
	r.call(10)
	for _, victim := range []*process{workers[0].process, r.nodes[0]} {
		victim.kill()
		time.Sleep(time.Second)
		victim.start()
	}
	for _, victim := range []*process{workers[1].process, r.nodes[1]} {
		victim.signal(syscall.SIGSTOP)
		time.Sleep(3 * time.Second)
		victim.signal(syscall.SIGCONT)
	}
	stop()
	workers[2].say("u0", "last")
	r.audit()
}
