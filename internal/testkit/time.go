package testkit

import (
	"flag"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// Bubble runs a test on the fake clock of [synctest]. The test must open no socket. It must not
// be parallel either, because nats.go pools timers, and a bubble's timer works only in that bubble.
func Bubble(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	emptyPools()
	defer emptyPools()
	inBubble.Store(true)
	defer inBubble.Store(false)
	synctest.Test(t, func(t *testing.T) {
		// This cleanup runs last. It lets a stopped server's timers fire before the bubble ends.
		t.Cleanup(func() { time.Sleep(time.Hour) })
		test(t)
		Settle()
	})
}

// inBubble is set while a bubble runs, and so while no other test does.
var inBubble atomic.Bool

// Settle lets a bubble's requests to NATS finish, and does nothing outside one. Call it before a server is closed. NATS sleeps
// with a lock held as it shuts down, and the fake clock would stand still for ever while a request waited for that lock.
func Settle() {
	if inBubble.Load() {
		synctest.Wait()
	}
}

// emptyPools collects garbage twice, because a [sync.Pool] keeps its items through one collection.
func emptyPools() {
	runtime.GC()
	runtime.GC()
}

// Overlap lets at least n parallel tests run at once, unless -parallel is given. Call it from the
// TestMain of a package whose tests mostly wait, since the default is only one for each core.
func Overlap(n int) {
	_ = flag.Set("test.parallel", strconv.Itoa(max(n, runtime.GOMAXPROCS(0)))) // The command line is parsed later, and wins.
}
