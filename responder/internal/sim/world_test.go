package sim

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/responder/internal/turn"
)

const (
	leaseTTL = 4 * time.Second
	pulse    = leaseTTL / 4

	// A schedule that passes either of these will never settle.
	giveUpAt  instant = 10 * time.Minute
	stepLimit         = 20_000
)

// flaw is a mistake made on purpose, to show that the checker notices.
type flaw int

const (
	flawless flaw = iota
	unconditionalCommit
	skippedReceipt
	ackBeforeDelivery
)

// world is one schedule. All its chance comes from one seed.
type world struct {
	clock
	rng  *rand.Rand
	flaw flaw

	policy    turn.Policy
	modelTime time.Duration // at most
	receivers []receiver
	odds      map[fault]float64 // nil once the healthy phase has begun
	mishaps   []fault           // those of them that strike between any two operations
	nonStop   bool              // the person never pauses, and nothing goes wrong

	lastSeq  uint64
	chats    []*chat
	consumer consumer
	workers  []*worker
	hired    int
	steps    int

	broken  *violation // the first
	reached tally
	trace   *strings.Builder // nil unless someone will read it
}

// tally counts what the schedules came across.
type tally map[sight]int

type sight struct{ kind, name string }

// play runs the schedule of a seed, and returns the first promise that it breaks.
func play(seed uint64, flaw flaw, reached tally, trace *strings.Builder) *violation {
	w := &world{rng: rand.New(rand.NewPCG(seed, 0)), flaw: flaw, reached: reached, trace: trace}
	w.consumer.world = w
	w.compose()
	for w.broken == nil && len(w.agenda) > 0 {
		if w.tick(); w.now >= giveUpAt {
			w.fail(kept, "the schedule does not settle")
		}
	}
	for _, c := range w.chats {
		c.check.settled()
	}
	for _, worker := range w.workers {
		worker.die()
	}
	return w.broken
}

func (w *world) compose() {
	w.policy = turn.Policy{
		Quiet: time.Second, MaxWait: pick(w, 2*time.Second, 3*time.Second), MaxDiscards: pick(w, -1, 0, 2),
		ModelAttempts: pick(w, 1, 3), DeliveryRetryFor: pick(w, time.Second, 20*time.Second), Speculate: w.chance(0.3),
		ModelRetryFor: pick(w, 0, time.Minute), History: ledger.Budget{Lines: 40, Bytes: 64 << 10}, Notice: journal.Notice{Text: pick(w, "", "sorry")},
	}
	w.modelTime = pick(w, 300*time.Millisecond, 1500*time.Millisecond, 3*time.Second)
	w.receivers = pick(w, receiverSets...)
	w.nonStop = w.policy.MaxDiscards >= 0 && w.chance(0.08)
	for range pick(w, 2, 2, 3) {
		w.workers = append(w.workers, w.hire())
	}
	for _, key := range []names.Key{"ann", "bob"}[:pick(w, 1, 1, 1, 2)] {
		w.chats = append(w.chats, newChat(w, key))
	}
	if w.trace != nil {
		w.note("setup", "%+v, model %v, receivers %v, %d workers", w.policy, w.modelTime, w.receivers, len(w.workers))
	}
	if w.nonStop {
		w.planNonStop()
	} else {
		w.planFaults(w.planTalk())
	}
}

func (w *world) chance(p float64) bool { return p > 0 && w.rng.Float64() < p }

func (w *world) upTo(d time.Duration) time.Duration { return 1 + time.Duration(w.rng.Int64N(int64(d))) }

func pick[T any](w *world, choices ...T) T { return choices[w.rng.IntN(len(choices))] }

func (w *world) reach(kind, name string) { w.reached[sight{kind, name}]++ }

// note adds a line to the trace. Callers check that there is one, since building arguments is costly.
func (w *world) note(who, format string, args ...any) {
	fmt.Fprintf(w.trace, "%9.4f  %-8s %s\n", w.now.Seconds(), who, fmt.Sprintf(format, args...))
}

func (w *world) fail(p promise, format string, args ...any) {
	if w.broken != nil {
		return
	}
	w.broken = &violation{p, fmt.Sprintf(format, args...)}
	if w.trace != nil {
		w.note("BROKEN", "%v", w.broken)
	}
}
