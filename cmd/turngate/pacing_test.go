package main

import "testing"

func TestOnlyASmallHeapIsCollectedLessOften(t *testing.T) {
	for kept, want := range map[uint64]int{0: 800, 8 << 20: 400, 16 << 20: 200, 32 << 20: 100, 1 << 30: 100} {
		if got := gcPercentFor(kept); got != want {
			t.Errorf("with %d MiB kept, got %d%%; want %d%%", kept>>20, got, want)
		}
	}
}
