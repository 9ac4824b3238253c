package main

import (
	"log/slog"
	"runtime/debug"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func TestTheCollectorKnowsOfACapUnlessTheUserHasSetALimit(t *testing.T) {
	const users = 2000 << 20
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(users))
	for _, c := range []struct {
		variable string
		want     int64
	}{{"2000MiB", users}, {"", 700 << 20}} {
		t.Setenv("GOMEMLIMIT", c.variable)
		keepWithinMemoryCap(memlimit.Limit(1000<<20), slog.New(slog.DiscardHandler))
		if got := debug.SetMemoryLimit(-1); got != c.want {
			t.Errorf("with GOMEMLIMIT=%s the limit is %d, want %d", c.variable, got, c.want)
		}
	}
}
