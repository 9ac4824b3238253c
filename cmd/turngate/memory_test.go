package main

import (
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unicode"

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

func TestMemoryIsReturnedOnceInEachLull(t *testing.T) {
	// Each letter is a second: b is busy, q is quiet, and a capital also has a collection.
	lull := strings.Repeat("q", lullSeconds)
	for name, c := range map[string]struct {
		seconds string
		want    []int
	}{
		"after a busy time":              {"B" + lull + lull, []int{lullSeconds}},
		"a collection does not delay it": {"BqqQ" + lull, []int{lullSeconds}},
		"more work does":                 {"Bqqb" + lull, []int{3 + lullSeconds}},
		"never during work":              {"B" + strings.Repeat("b", 2*lullSeconds), nil},
		"nor after too little to matter": {"b" + lull, nil},
	} {
		var watch lullWatch
		var got []int
		now := heap{kept: 100 << 20}
		for i, second := range c.seconds {
			now.allocated += map[rune]uint64{'b': 50 << 20, 'q': 1 << 20}[unicode.ToLower(second)]
			if unicode.IsUpper(second) {
				now.collections++
			}
			if watch.isTimeToReturn(now) {
				got = append(got, i)
				watch.returned = now.collections
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: memory was returned in the seconds %v, want %v", name, got, c.want)
		}
	}
}
