package main

import (
	"testing"
	"time"
)

func TestOnlyASmallHeapIsCollectedLessOften(t *testing.T) {
	for kept, want := range map[uint64]int{0: 800, 8 << 20: 400, 16 << 20: 200, 32 << 20: 100, 1 << 30: 100} {
		if got := gcPercentFor(kept, leastHeadroom); got != want {
			t.Errorf("with %d MiB kept, got %d%%; want %d%%", kept>>20, got, want)
		}
	}
}

func TestOnlyAWorkerUnderFullLoadGetsMoreHeadroom(t *testing.T) {
	for lasted, want := range map[time.Duration]uint64{0: 128, shortestCycle / 8: 128, shortestCycle: 64, time.Second: 32, time.Hour: 32} {
		if got := nextHeadroom(64<<20, lasted) >> 20; got != want {
			t.Errorf("after 64 MiB lasted %v, got %d MiB; want %d", lasted, got, want)
		}
	}
}
