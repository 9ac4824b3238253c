package backoff

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestCurveDoublesUpToItsLongest(t *testing.T) {
	curve := Curve{First: time.Second, Longest: 5 * time.Second}
	for n, step := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 3: 4 * time.Second, 4: 5 * time.Second, 1000: 5 * time.Second} {
		seen := map[time.Duration]bool{}
		for seed := range uint64(50) {
			wait := curve.Seeded(n, seed)
			if seen[wait] = true; wait < step/2 || wait > step || wait != curve.Seeded(n, seed) {
				t.Fatalf("failure %d, seed %d: waits %v, want the same each time and within the upper half of %v", n, seed, wait, step)
			}
		}
		if len(seen) < 40 {
			t.Errorf("failure %d: only %d different waits", n, len(seen))
		}
	}
}

func TestTriesWaitInBetweenUntilTheContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		began := time.Now()
		var tries []int
		for try := range (Curve{First: time.Second, Longest: time.Minute}).Tries(ctx) {
			tries = append(tries, try)
			if try == 3 {
				cancel()
			}
		}
		if waited := time.Since(began); !slices.Equal(tries, []int{1, 2, 3}) || waited < 1500*time.Millisecond || waited > 3*time.Second {
			t.Errorf("tries %v took %v, want three with two waits", tries, waited)
		}
	})
}
