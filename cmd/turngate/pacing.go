package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// These bound how much a worker may allocate between two collections, however little it keeps.
	leastHeadroom, mostHeadroom = 32 << 20, 128 << 20
	// shortestCycle is the time between collections below which a worker gets more headroom. Only one under full load does.
	shortestCycle = 400 * time.Millisecond
	// smallestHeap is the size that Go's collector takes any smaller heap to have.
	smallestHeap = 4 << 20
)

// paceCollector keeps a small heap from being collected many times a second, unless the operator has set GOGC.
// A heap that is larger than the headroom is collected as usual, and GOMEMLIMIT applies as always.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		pace(leastHeadroom)
	}
}

// pace sets when the next collection comes, and runs again after it.
func pace(headroom uint64) {
	debug.SetGCPercent(gcPercentFor(keptBytes(), headroom))
	runtime.AddCleanup(new(*byte), func(began time.Time) { pace(nextHeadroom(headroom, time.Since(began))) }, time.Now())
}

// nextHeadroom is what would have made the last cycle as long as the shortest, within the bounds.
func nextHeadroom(last uint64, lasted time.Duration) uint64 {
	wanted := float64(last) * shortestCycle.Seconds() / lasted.Seconds()
	return uint64(min(max(wanted, leastHeadroom), mostHeadroom))
}

func gcPercentFor(kept, headroom uint64) int {
	return int(max(100, 100*headroom/max(kept, smallestHeap)))
}

// keptBytes is the size that the collector takes its percentage of.
func keptBytes() (total uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	for _, sample := range samples {
		total += sample.Value.Uint64()
	}
	return total
}
