package pipeline

import (
	"slices"
	"testing"
	"time"
)

func TestBotsThatStartTogetherSweepApart(t *testing.T) {
	for every, latest := range map[time.Duration]time.Duration{sweepEvery: time.Minute, time.Second: time.Second} {
		waits := make([]time.Duration, 100)
		for i := range waits {
			waits[i] = firstSweep(every)
		}
		if first, last := slices.Min(waits), slices.Max(waits); last > latest || last-first < latest/4 {
			t.Errorf("with a sweep every %v, the first ones come from %v to %v; want them spread, within %v", every, first, last, latest)
		}
	}
}
