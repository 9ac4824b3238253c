package main

import (
	"context"
	"log/slog"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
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

const (
	// lullSeconds is how long a process must be quiet before it counts as idle. NATS caches a block for as long.
	lullSeconds = 10
	// quietShare makes a second quiet if it allocates no more than one part in so many of what the process keeps.
	// Idle bots allocate about a hundredth.
	quietShare = 16
)

// returnMemoryInLulls gives the system back what a busy time has left, until ctx ends. The embedded server takes
// a buffer for each stream that it writes, and Go would keep those of a hundred bots for minutes.
func returnMemoryInLulls(ctx context.Context) {
	var watch lullWatch
	for backoff.Wait(ctx, time.Second) {
		if watch.isTimeToReturn(readHeap()) {
			runtime.GC() // A pool keeps its buffers through one collection.
			debug.FreeOSMemory()
			watch.returned = readHeap().collections
		}
	}
}

// heap is what the process keeps, and its totals since it started.
type heap struct{ kept, allocated, collections uint64 }

func readHeap() heap {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/cycles/total:gc-cycles"}}
	metrics.Read(samples)
	return heap{kept: keptBytes(), allocated: samples[0].Value.Uint64(), collections: samples[1].Value.Uint64()}
}

// lullWatch goes by what is allocated, and not by collections. A busy time can leave the heap
// so nearly full that an idle process is soon collected again, and that must not put the return off.
type lullWatch struct {
	allocated    uint64 // as of the second before
	quietSeconds int    // in a row
	returned     uint64 // how many collections there had been when memory was last returned
}

// isTimeToReturn takes the heap once a second.
func (w *lullWatch) isTimeToReturn(now heap) bool {
	w.quietSeconds++
	if now.allocated-w.allocated > now.kept/quietShare {
		w.quietSeconds = 0
	}
	w.allocated = now.allocated
	return w.quietSeconds >= lullSeconds && now.collections > w.returned
}
