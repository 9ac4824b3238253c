package throttle

import (
	"testing"
	"time"

	"golang.org/x/time/rate"
)

func TestEachKeyHasItsOwnRateAndARefusalCostsNothing(t *testing.T) {
	keyed := New(time.Minute, 2, func(string) rate.Limit { return 1 })
	now := time.Now()
	expect := func(key string, want time.Duration) {
		t.Helper()
		if wait := keyed.Take(key, now); wait != want {
			t.Errorf("%s waits for %v, want %v", key, wait, want)
		}
	}
	expect("ann", 0)
	expect("ann", 0)
	expect("ann", time.Second)
	expect("ann", time.Second)
	expect("bob", 0)
	keyed.Charge("ann", now, 100)
	expect("ann", 3*time.Second)
	keyed.Refill("ann", now)
	expect("ann", 0)
}
