package worker_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/kv"
)

const usualDeciderSeeds = 1000

// These faults strike between two steps of a decider.
const (
	restart      fault = "restart"
	lostLease    fault = "lost lease"
	retirement   fault = "retirement"
	wipedCounter fault = "wiped counter"
)

var deciderFaults = []fault{restart, lostLease, retirement, wipedCounter}

// sabotage is a mistake made on purpose, to show that the checker notices.
type sabotage int

const (
	noSabotage sabotage = iota
	unconditionalCommit
	skippedReceipt
	ignoredReceipt
	ackBeforeDelivery
	constantToken
	ignoredReset
	eraseAsReset
	documentsBeforePrepare
	noDecisionEntry
)

func TestSimulatedDeciders(t *testing.T) {
	seen := coverage{}
	for seed := range seeds(usualDeciderSeeds) {
		if s := playDeciders(seed, noSabotage, seen, nil); len(s.violations) > 0 || *showTrace {
			replayDeciders(seed, noSabotage).conclude(t, seed)
		}
	}
	t.Logf("came across %v", seen)
	if *seedCount == 0 || *seedCount >= usualDeciderSeeds {
		seen.expect(t, 10, commonEvents, rareEvents, faultEvents(deciderFaults), eventNames{"counter": {"followed"}, "wake": {"needless alarm"}, "refused": {"wake"}, "erase": {"finished", "noticed"}})
	}
}

func TestADeciderSeedReplaysIdentically(t *testing.T) {
	var previous string
	for seed := range uint64(50) {
		first := replayDeciders(seed, noSabotage)
		trace := first.trace.String()
		if second := replayDeciders(seed, noSabotage).trace.String(); trace != second || trace == previous {
			t.Fatalf("seed %d played as\n%s\nand then as\n%s", seed, trace, second)
		}
		if quiet := playDeciders(seed, noSabotage, coverage{}, nil); !maps.Equal(quiet.coverage, first.coverage) {
			t.Fatalf("tracing changes seed %d from %v to %v", seed, quiet.coverage, first.coverage)
		}
		previous = trace
	}
}

func TestSabotageIsCaught(t *testing.T) {
	for _, c := range []struct {
		name      string
		sabotage  sabotage
		violation string
	}{
		{"a commit with no condition answers twice", unconditionalCommit, "has ended as replied, and now ends as replied"},
		{"a commit with no condition is stale", unconditionalCommit, "is not marked overtaken"},
		{"skipping the receipt leaves a delivery open", skippedReceipt, "is acknowledged before the delivery"},
		{"ignoring a receipt repeats a piece", ignoredReceipt, "known to have arrived"},
		{"acknowledging before delivery loses a reply", ackBeforeDelivery, "never reached"},
		{"a token that never changes hides an outcome", constantToken, "loses the history and the pause"},
		{"ignoring a reset commits the old history", ignoredReset, "before the reset"},
		{"taking an erase for a reset sends a say", eraseAsReset, "or after an erase"},
		{"documents that are written before the prepare have none", documentsBeforePrepare, "written with no open prepare"},
		{"documents that are written before the prepare outlive a discard", documentsBeforePrepare, "has left its documents"},
		{"with no decision entry documents are written twice", noDecisionEntry, "written twice"},
		{"with no decision entry documents outlive a discard", noDecisionEntry, "has left its documents"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := uint64(1); seed <= 10*usualDeciderSeeds; seed++ {
				for _, violation := range playDeciders(seed, c.sabotage, coverage{}, nil).violations {
					if strings.Contains(violation, c.violation) {
						t.Logf("seed %d breaks %s", seed, violation)
						return
					}
				}
			}
			t.Error("no seed shows it")
		})
	}
}

// deciderWorld is one conversation as a slice of entries, a counter and a decision, and the deciders that work on it.
// It has no mailbox, timer or lease, so any decider may act at any time.
type deciderWorld struct {
	*checker
	sabotage sabotage
	clock    time.Time
	log      []journal.Entry
	removed  uint64 // an erase has removed the entries up to here
	counter  kv.Counter
	decision lastDecision
	acked    uint64   // every input up to here is acknowledged
	delayed  []func() // late writes, alarms and operators' retries
	said     int
}

func replayDeciders(seed uint64, sabotage sabotage) *schedule {
	return playDeciders(seed, sabotage, coverage{}, &strings.Builder{})
}

// playDeciders runs the schedule of a seed, which ends with a healthy phase. All its chance comes from the seed.
func playDeciders(seed uint64, sabotage sabotage, seen coverage, trace *strings.Builder) *schedule {
	const stepLimit = 20_000
	s := newSchedule(seed, seen, trace)
	w := &deciderWorld{sabotage: sabotage, clock: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	w.checker = &checker{schedule: s, conversation: "log", receivers: []receiverKind{{"chat", pick(s, 1, 3)}}}
	s.now = func() time.Time { return w.clock }
	for _, f := range deciderFaults {
		s.odds[f] = pick(s, 0, 0.01, 0.05)
	}
	s.note("setup", "%+v", s.policy)
	actors := make([]*actor, pick(s, 2, 3))
	for i := range actors {
		actors[i] = &actor{deciderWorld: w, name: "w" + strconv.Itoa(i), skew: pick(s, 0, s.upTo(8*time.Second)-4*time.Second)}
	}
	w.store(nextMessage(&w.said))

	// An actor takes a run of steps, so the others are as good as frozen meanwhile.
	current, switchOdds, faultySteps := actors[0], pick(s, 0.03, 0.1, 0.5), 50+s.rng.IntN(250)
	for step := 0; !s.healthy() || len(w.delayed) > 0 || w.firstUnacknowledged() > 0; step++ {
		if step == faultySteps {
			s.odds = nil
		}
		if step == stepLimit {
			w.fail(promiseKept, "the schedule does not settle")
			break
		}
		if s.chance(switchOdds) {
			current = pick(s, actors...)
		}
		w.interfere()
		current.step()
	}
	w.settled()
	return s
}

// interfere lets time pass, and lets people, late writes and faults come between two steps.
func (w *deciderWorld) interfere() {
	w.clock = w.clock.Add(w.upTo(50 * time.Millisecond))
	if !w.healthy() && w.chance(0.07) {
		w.store(w.anyInput(&w.said))
	}
	if len(w.delayed) > 0 && w.chance(0.1) {
		do := w.delayed[0]
		w.delayed = w.delayed[1:]
		do()
	}
	if w.suffers(wipedCounter, "counter") {
		w.counter = kv.Counter{}
	}
}

func (w *deciderWorld) store(body journal.Body) uint64 {
	entry := journal.Entry{Seq: uint64(len(w.log)) + 1, At: w.clock, Body: body}
	w.log = append(w.log, entry)
	w.stored(entry)
	if c, _ := body.(journal.Control); c.Erases() {
		w.delayed = append(w.delayed, w.finishErase)
	}
	return entry.Seq
}

// storeIfLast is the conditional append. It returns 0 for a refusal.
func (w *deciderWorld) storeIfLast(record journal.Record, after uint64) uint64 {
	_, commit := record.(journal.Outcome)
	if after == w.tail() || commit && w.sabotage == unconditionalCommit {
		return w.store(record)
	}
	w.saw("refused", journal.KindOf(record))
	return 0
}

// firstUnacknowledged is the input that holds the ack floor back, or 0.
func (w *deciderWorld) firstUnacknowledged() uint64 {
	if i, _ := slices.BinarySearch(w.inputs, w.acked+1); i < len(w.inputs) {
		return w.inputs[i]
	}
	return 0
}

func (w *deciderWorld) acknowledgeThrough(through uint64) {
	for seq := w.acked + 1; seq <= through; seq++ {
		w.acknowledged(seq)
	}
	w.acked = max(w.acked, through)
}

// list shows a failure to an operator, who may retry it, and gives up if that is refused.
func (w *deciderWorld) list(failure uint64) {
	w.listed = append(w.listed, failure)
	if w.healthy() || w.chance(0.3) {
		return
	}
	w.delayed = append(w.delayed, func() {
		planner := story.RetryPlanner{Seq: failure}
		for _, entry := range w.entriesFrom(1) {
			planner.Apply(entry)
		}
		plan, _ := planner.Plan(w.clock)
		for _, body := range plan.Entries {
			w.store(body)
		}
	})
}
