package main

import (
	"context"
	"log/slog"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/turngate/turngate/internal/kit/backoff"
)

// heapShare is how much of a cap on memory Go aims to stay within. The rest is for what large requests allocate during a collection.
const heapShare = 0.7

// keepWithinMemoryCap tells the garbage collector of a cap, unless GOMEMLIMIT is set.
func keepWithinMemoryCap(memoryCap memlimit.Provider, logger *slog.Logger) {
	if _, err := memlimit.Set(memlimit.WithProvider(memoryCap), memlimit.WithRatio(heapShare)); err != nil {
		logger.Debug("no cap on memory is known", "error", err) // Only Linux has cgroups.
	}
}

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
