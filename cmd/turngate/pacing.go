package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// leastHeadroom is how much a worker may allocate between two collections, however little it keeps.
	leastHeadroom = 32 << 20
	// smallestHeap is the size that Go's collector takes any smaller heap to have.
	smallestHeap = 4 << 20
)

// paceCollector keeps a small heap from being collected many times a second, unless the operator has set GOGC.
// A heap that is larger than the headroom is collected as usual, and GOMEMLIMIT applies as always.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		pace()
	}
}

// pace sets when the next collection comes, and runs again after it.
func pace() {
	debug.SetGCPercent(gcPercentFor(keptBytes()))
	runtime.AddCleanup(new(*byte), func(struct{}) { pace() }, struct{}{})
}

func gcPercentFor(kept uint64) int {
	return int(max(100, 100*leastHeadroom/max(kept, smallestHeap)))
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
