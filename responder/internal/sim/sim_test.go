package sim

import (
	"flag"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const defaultSchedules = 4000

var (
	schedules = flag.Uint64("schedules", defaultSchedules, "how many schedules to run, from seed 1")
	onlySeed  = flag.Uint64("seed", 0, "run only this schedule, and print its trace")
)

func TestPromises(t *testing.T) {
	if *onlySeed > 0 {
		trace, broken := replay(*onlySeed, flawless)
		if t.Log("\n" + trace); broken != nil {
			t.Fatal(broken)
		}
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // The heap is tiny, so the default collects all the time.
	seed, reached := explore(*schedules)
	if seed > 0 {
		trace, broken := replay(seed, flawless)
		t.Fatalf("\n%s\nseed %d breaks %v\nreplay it: go test ./responder/internal/sim -run Promises -seed %d", trace, seed, broken, seed)
	}
	if *schedules >= defaultSchedules {
		checkReach(t, reached)
	}
}

// explore plays seeds from 1 on all cores, and returns the lowest that breaks a promise, or 0.
func explore(seeds uint64) (failing uint64, reached tally) {
	var (
		next    atomic.Uint64
		stop    atomic.Bool
		mu      sync.Mutex
		players sync.WaitGroup
	)
	reached = tally{}
	for range runtime.GOMAXPROCS(0) {
		players.Go(func() {
			own, failed := tally{}, uint64(0)
			for !stop.Load() {
				seed := next.Add(1)
				if seed > seeds {
					break
				}
				if play(seed, flawless, own, nil) != nil {
					failed = seed
					stop.Store(true)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			if failed > 0 && (failing == 0 || failed < failing) {
				failing = failed
			}
			for sight, n := range own {
				reached[sight] += n
			}
		})
	}
	players.Wait()
	return failing, reached
}

func replay(seed uint64, flaw flaw) (string, *violation) {
	var trace strings.Builder
	broken := play(seed, flaw, tally{}, &trace)
	return trace.String(), broken
}

// checkReach keeps the schedules from passing because they have become too tame.
func checkReach(t *testing.T, reached tally) {
	wanted := map[string][]string{
		"control":  {"edit", "delete", "typing", "pause", "resume", "stop", "reset", "deliver"},
		"outcome":  {"replied", "overtaken", "silent", "failed", "withdrawn", "stopped", "taken_over", "noted"},
		"discard":  {"superseded", "early", "edited", "halted", "interrupted", "answered"},
		"receipt":  {"delivered", "failed", "unknown", "partial", "cancelled"},
		"refused":  {"outcome", "discard", "claim", "attempt", "receipt"},
		"claim":    {"granted", "denied", "failed"},
		"retry":    {"message", "resend"},
		"send":     {"repeat", "later piece"},
		"lease":    {"refused", "lost"},
		"counter":  {"followed", "reset"},
		"step":     {"restart", "postpone", "yield"},
		"call":     {"speculative"},
		"schedule": {"non-stop"},
	}
	for _, f := range slices.Concat(mishaps, spoilers) {
		wanted["fault"] = append(wanted["fault"], string(f))
	}
	for kind, names := range wanted {
		for _, name := range names {
			if n := reached[sight{kind, name}]; n < 10 {
				t.Errorf("%s %q came up only %d times", kind, name, n)
			}
		}
	}
}

func TestASeedReplaysIdentically(t *testing.T) {
	var previous string
	for seed := range uint64(50) {
		first, _ := replay(seed, flawless)
		if second, _ := replay(seed, flawless); first != second || first == previous {
			t.Fatalf("seed %d played as\n%s\nand then as\n%s", seed, first, second)
		}
		previous = first

		quiet, traced := tally{}, tally{}
		play(seed, flawless, quiet, nil)
		if play(seed, flawless, traced, &strings.Builder{}); !maps.Equal(quiet, traced) {
			t.Fatalf("tracing changes seed %d from %v to %v", seed, quiet, traced)
		}
	}
}

func TestFlawsAreCaught(t *testing.T) {
	for _, c := range []struct {
		name    string
		flaw    flaw
		promise promise
		detail  string
	}{
		{"a commit with no condition answers twice", unconditionalCommit, once, "has ended as replied, and now ends as replied"},
		{"a commit with no condition is stale", unconditionalCommit, fresh, "is not marked overtaken"},
		{"skipping the receipt repeats a reply", skippedReceipt, delivered, "known to have arrived"},
		{"acknowledging before delivery loses a reply", ackBeforeDelivery, delivered, "never reached"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := uint64(1); seed <= defaultSchedules; seed++ {
				if broken := play(seed, c.flaw, tally{}, nil); broken != nil && broken.promise == c.promise && strings.Contains(broken.detail, c.detail) {
					if trace, _ := replay(seed, c.flaw); !strings.Contains(trace, broken.String()) {
						t.Errorf("the trace of seed %d lacks %v:\n%s", seed, broken, trace)
					}
					t.Logf("seed %d breaks %v", seed, broken)
					return
				}
			}
			t.Errorf("no schedule breaks %s", c.promise)
		})
	}
}
