package journal

import (
	"slices"
	"strconv"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

func TestASearchBackSeesEachEntryOnceInFewRequests(t *testing.T) {
	// Each says how many entries of another conversation follow the nth of 400.
	for name, others := range map[string]func(n int) int{
		"alone":                   func(int) int { return 0 },
		"among others":            func(n int) int { return n % 3 },
		"a burst, then a trickle": func(n int) int { return 60 * min(n/390, 1) },
	} {
		log, _ := openLog(t)
		var want, got []uint64
		for n := range 400 {
			want = append(want, add(t, log, "ann", strconv.Itoa(n)))
			for range others(n) {
				add(t, log, "bob", "")
			}
		}
		slices.Reverse(want)
		before := log.JetStream.Conn().Stats().OutMsgs
		_, err := log.Since(t.Context(), "ann", 1000, func(entry Entry) bool {
			got = append(got, entry.Seq)
			return false
		})
		testkit.OK(t, err)
		if requests := log.JetStream.Conn().Stats().OutMsgs - before; requests > 40 || !slices.Equal(got, want) {
			t.Errorf("%s: %d requests found %v, want %v", name, requests, got, want)
		}
	}
}
