package store

import (
	"testing"
	"time"
)

func TestClockOffset(t *testing.T) {
	asked := time.Now()
	answered := asked.Add(10 * time.Millisecond)
	for name, c := range map[string]struct{ before, stamp, want time.Duration }{
		"clocks agree":     {0, 4 * time.Millisecond, 0},
		"server ahead":     {0, time.Minute, time.Minute - 10*time.Millisecond},
		"server behind":    {0, -time.Minute, -time.Minute},
		"already adjusted": {time.Minute, time.Minute + time.Millisecond, time.Minute},
		"clock mended":     {time.Minute, time.Millisecond, time.Millisecond},
	} {
		if got := clockOffset(c.before, asked, asked.Add(c.stamp), answered); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
