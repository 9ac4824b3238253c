package kv

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/names"
)

// Jobs are the jobs that one worker does for all, by name. Each runs until its context ends.
// One that returns earlier is left to the other workers.
type Jobs map[string]func(context.Context)

// Lead makes a worker the leader whenever there is none, and runs its jobs meanwhile. It returns when ctx ends.
//
// The leader's lease names the jobs that it covers. Workers' settings may differ, so
// a job that the leader cannot do goes to another worker, under the same key.
func (b Buckets) Lead(ctx context.Context, claimant Claimant, jobs Jobs) {
	l := leader{buckets: b, claimant: claimant, jobs: maps.Clone(jobs), lookEvery: min(claimant.TTL/4, time.Second)}
	for wait := time.Duration(0); backoff.Wait(ctx, wait); wait = l.lookEvery {
		if open := l.openJobs(ctx); len(open) > 0 {
			l.serve(ctx, open)
		}
	}
}

// roster is the leader's lease, by job.
type roster map[string]Lease

// leader is a worker that leads, or waits to.
type leader struct {
	buckets   Buckets
	claimant  Claimant
	jobs      Jobs
	lookEvery time.Duration
}

func (l leader) roster() *Cell[roster] {
	return &Cell[roster]{buckets: l.buckets, bucket: "leases", key: names.Leader}
}

// openJobs returns those of this worker's jobs that no other worker has, or none if NATS does not say.
func (l leader) openJobs(ctx context.Context) []string {
	leases, err := l.roster().Load(ctx)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.jobs)), func(job string) bool {
		return leases[job].Holder != l.claimant.ID && !leases[job].isFree(l.claimant.Now())
	})
}

// serve takes jobs, and runs them until the lease is lost or should cover other jobs. They have stopped before it is released.
func (l leader) serve(ctx context.Context, jobs []string) {
	hold, _, _ := l.claimant.Take(ctx, seat{l.roster(), jobs})
	if hold == nil {
		return
	}
	defer hold.Release(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	returned := make(chan string, len(jobs))
	for _, job := range jobs {
		run := l.jobs[job]
		running.Go(func() {
			run(ctx)
			returned <- job
		})
	}
	var looks <-chan time.Time // A leader that has all of its jobs has none to look for.
	if len(jobs) < len(l.jobs) {
		looks = time.Tick(l.lookEvery)
	}
	for {
		select {
		case job := <-returned:
			delete(l.jobs, job)
			return
		case <-hold.Lost():
			return
		case <-ctx.Done():
			return
		case <-looks:
			if len(l.openJobs(ctx)) > len(jobs) {
				return
			}
		}
	}
}

// seat is a [LeaseCell] for several jobs of the roster, which change together or not at all.
type seat struct {
	roster *Cell[roster]
	jobs   []string
}

func (s seat) Change(ctx context.Context, change func(Lease) (Lease, bool)) (Lease, error) {
	leases, err := s.roster.Change(ctx, func(current roster) (roster, bool) {
		next := roster{}
		maps.Copy(next, current)
		for _, job := range s.jobs {
			lease, wanted := change(current[job])
			if !wanted {
				return nil, false
			}
			next[job] = lease
		}
		return next, true
	})
	return leases[s.jobs[0]], err
}
