// Package backoff spaces out retries. A loop ranges over the [Curve.Tries] of the curve that fits what it waits for.
package backoff

import (
	"context"
	"iter"
	"math/rand/v2"
	"time"
)

// Curve doubles from First up to Longest.
type Curve struct{ First, Longest time.Duration }

var (
	// Conflict waits for another write that is under way, or for a replica to catch up with it.
	Conflict = Curve{First: 2 * time.Millisecond, Longest: 100 * time.Millisecond}
	// Storage waits for NATS to answer again, or for another worker to finish a step.
	Storage = Curve{First: 10 * time.Millisecond, Longest: 500 * time.Millisecond}
	// Restart waits before a job that has failed starts over.
	Restart = Curve{First: 100 * time.Millisecond, Longest: 5 * time.Second}
	// Service waits for an outside service to come back.
	Service = Curve{First: 500 * time.Millisecond, Longest: 30 * time.Second}
	// Patient waits between tries that are costly, or that may go on for hours.
	Patient = Curve{First: 500 * time.Millisecond, Longest: 5 * time.Minute}
)

// Tries yields 1 at once, and each later number after a wait, until ctx ends.
func (c Curve) Tries(ctx context.Context) iter.Seq[int] {
	return func(yield func(int) bool) {
		for try := 1; yield(try); try++ {
			if c.Sleep(ctx, try) != nil {
				return
			}
		}
	}
}

// Seeded returns the wait after the nth failure, counted from 1. The seed
// picks a point in the upper half of the step, so that callers who failed
// together retry apart, and a pure function can still use it.
func (c Curve) Seeded(n int, seed uint64) time.Duration {
	step := c.First
	for i := 1; i < n && step < c.Longest; i++ {
		step *= 2
	}
	half := min(step, c.Longest) / 2
	jitter := rand.New(rand.NewPCG(seed, uint64(n))).Int64N(int64(half) + 1)
	return half + time.Duration(jitter)
}

// Delay is Seeded with a random seed.
func (c Curve) Delay(n int) time.Duration { return c.Seeded(n, rand.Uint64()) }

// Sleep waits out the nth failure, unless ctx ends first.
func (c Curve) Sleep(ctx context.Context, n int) error {
	Wait(ctx, c.Delay(n))
	return ctx.Err()
}

// Wait waits for d unless ctx ends first, and reports whether ctx is still live.
func Wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
