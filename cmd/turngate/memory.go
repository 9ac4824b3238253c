package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
)

// lullAfter is how long no garbage is collected before a process counts as idle. NATS caches a block for as long.
const lullAfter = 10 * time.Second

// returnMemoryInLulls gives the system back what a busy time has left, until ctx ends. The embedded server takes
// a buffer for each stream that it writes, and Go would keep those of a hundred bots for minutes.
func returnMemoryInLulls(ctx context.Context) {
	var seen, returned int64
	for backoff.Wait(ctx, lullAfter) {
		now := collections()
		if now == seen && now != returned {
			runtime.GC() // A pool keeps its buffers through one collection.
			debug.FreeOSMemory()
			now = collections()
			returned = now
		}
		seen = now
	}
}

func collections() int64 {
	var stats debug.GCStats
	debug.ReadGCStats(&stats)
	return stats.NumGC
}
