package kv

import (
	"context"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

// fleet is workers that note which of them runs each job.
type fleet struct {
	t       *testing.T
	buckets Buckets

	mu      sync.Mutex
	running map[string]string
}

func newFleet(t *testing.T) *fleet {
	t.Parallel()
	return &fleet{t: t, buckets: newBuckets(t), running: map[string]string{}}
}

// start runs a worker that has some jobs, and returns the function that stops it.
func (f *fleet) start(worker string, jobs Jobs) (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var leading sync.WaitGroup
	leading.Go(func() { f.buckets.Lead(ctx, Claimant{ID: worker, TTL: time.Second, Now: time.Now}, jobs) })
	stop = func() {
		cancel()
		leading.Wait()
	}
	f.t.Cleanup(stop)
	return stop
}

func (f *fleet) jobs(worker string, names ...string) Jobs {
	jobs := Jobs{}
	for _, job := range names {
		jobs[job] = func(ctx context.Context) {
			f.mu.Lock()
			if other := f.running[job]; other != "" {
				f.t.Errorf("%s and %s both run %s", other, worker, job)
			}
			f.running[job] = worker
			f.mu.Unlock()
			<-ctx.Done()
			f.mu.Lock()
			defer f.mu.Unlock()
			delete(f.running, job)
		}
	}
	return jobs
}

func (f *fleet) expect(want map[string]string) {
	f.t.Helper()
	testkit.Eventually(f.t, "each job to have its worker", func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return maps.Equal(f.running, want)
	})
}

func TestAJobThatTheLeaderLacksGoesToAnotherWorker(t *testing.T) {
	f := newFleet(t)
	stop := f.start("a", f.jobs("a", "wake", "telegram"))
	f.expect(map[string]string{"wake": "a", "telegram": "a"})
	f.start("b", f.jobs("b", "wake", "events"))
	f.expect(map[string]string{"wake": "a", "telegram": "a", "events": "b"})
	stop()
	f.expect(map[string]string{"wake": "b", "events": "b"})
}

func TestAJobThatGivesUpIsLeftToAnotherWorker(t *testing.T) {
	f := newFleet(t)
	refused := make(chan struct{})
	jobs := f.jobs("a", "wake")
	jobs["telegram"] = func(context.Context) { close(refused) } // A second call would panic.
	f.start("a", jobs)
	testkit.Receive(t, refused)
	f.start("b", f.jobs("b", "telegram"))
	f.expect(map[string]string{"wake": "a", "telegram": "b"})
}

func TestALeaderStopsWhileAnotherHasItsLeaseAndGoesOnWhenThatExpires(t *testing.T) {
	f := newFleet(t)
	f.start("a", f.jobs("a", "wake"))
	f.expect(map[string]string{"wake": "a"})
	_, err := leader{buckets: f.buckets}.roster().Change(t.Context(), func(roster) (roster, bool) {
		return roster{"wake": {Holder: "dead", Expires: time.Now().Add(time.Second)}}, true
	})
	testkit.OK(t, err)
	f.expect(map[string]string{})
	f.expect(map[string]string{"wake": "a"})
}
