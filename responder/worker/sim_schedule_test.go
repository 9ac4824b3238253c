package worker_test

// Two simulations hold turns to the promises. One runs real workers on a real NATS server
// (sim_workers_test.go), and the other steps only their decisions (sim_deciders_test.go).
// They share the seeded choices in this file, and the checker in sim_checker_test.go.

import (
	"encoding/json"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of a simulation")
	seedCount = flag.Uint64("seeds", 0, "how many seeds a simulation runs, if not its usual number")
	showTrace = flag.Bool("trace", false, "log the trace of every seed, also of those that pass")
)

// seeds are those that the flags ask for.
func seeds(usual uint64) iter.Seq[uint64] {
	count := usual
	if *seedCount > 0 {
		count = *seedCount
	}
	return func(yield func(uint64) bool) {
		for i := range count {
			if !yield(*firstSeed + i) {
				return
			}
		}
	}
}

type fault string

// These faults spoil one operation.
const (
	staleRead      fault = "stale read"
	shortRead      fault = "short read"
	failedWrite    fault = "failed write"
	unseenWrite    fault = "write that seems to fail"
	lateWrite      fault = "write that lands late"
	lostAck        fault = "lost acknowledgement"
	modelError     fault = "model error"
	receiverError  fault = "receiver error"
	refusedCommit  fault = "refused commit"
	invalidCommit  fault = "invalid commit"
	failedDecision fault = "failed decision"
	unseenDecision fault = "decision that seems to fail"
	lateDecision   fault = "decision that lands late"
)

var longPadding = strings.Repeat(".", 3000)

var operationFaults = []fault{
	staleRead, shortRead, failedWrite, unseenWrite, lateWrite, lostAck, modelError, receiverError,
	refusedCommit, invalidCommit, failedDecision, unseenDecision, lateDecision,
}

// schedule is the run of one seed: its settings, its chance and what came of it. It is not safe for concurrent use.
type schedule struct {
	rng          *rand.Rand
	now          func() time.Time
	policy       turn.Policy
	odds         map[fault]float64 // nil once the healthy phase has begun
	drafts, says int
	modelErrors  int
	// sharesModel says that several conversations wait in one queue for the model.
	sharesModel bool
	// effectOdds is how often an answer has a state, how often a commit, and how often a wake-up.
	effectOdds float64
	// padding may make replies long, so that histories are stored as their growth.
	padding string

	violations []string
	coverage   coverage
	trace      *strings.Builder // nil if nobody will read it
}

func newSchedule(seed uint64, seen coverage, trace *strings.Builder) *schedule {
	s := &schedule{rng: rand.New(rand.NewPCG(seed, 0)), coverage: seen, trace: trace, odds: map[fault]float64{}}
	s.policy = turn.Policy{
		Quiet:            time.Second,
		MaxWait:          pick(s, 2*time.Second, 3*time.Second),
		MaxDiscards:      pick(s, -1, 0, 2),
		ModelAttempts:    pick(s, 1, 3),
		ModelRetryFor:    pick(s, 0, time.Second, time.Hour),
		DeliveryRetryFor: pick(s, time.Second, 20*time.Second),
		Speculate:        s.chance(0.3),
		History:          ledger.Budget{Lines: 40, Bytes: 64 << 10},
		Notice:           journal.Notice{Text: pick(s, "", "sorry"), ChatOnly: s.chance(0.3)},
	}
	s.padding = pick(s, "", longPadding)
	s.effectOdds = pick(s, 0, 0.4, 0.8)
	// Only some faults are on, because a schedule with all of them gets too little done to go deep.
	for _, f := range operationFaults {
		s.odds[f] = pick(s, 0, 0, 0.05, 0.2)
	}
	// These have fewer chances to strike.
	for _, f := range []fault{modelError, receiverError, refusedCommit, failedDecision, unseenDecision, lateDecision} {
		s.odds[f] *= 2
	}
	// This one strikes only the decisions that the other faults have spared.
	s.odds[unseenDecision] *= 2
	return s
}

func (s *schedule) chance(p float64) bool { return s.rng.Float64() < p }

func (s *schedule) upTo(d time.Duration) time.Duration {
	return 1 + time.Duration(s.rng.Int64N(int64(d)))
}

func pick[T any](s *schedule, choices ...T) T { return choices[s.rng.IntN(len(choices))] }

func (s *schedule) healthy() bool { return s.odds == nil }

// suffers decides whether a fault strikes now.
func (s *schedule) suffers(f fault, victim string) bool {
	if !s.chance(s.odds[f]) {
		return false
	}
	s.saw("fault", string(f))
	s.note(victim, "FAULT: %s", f)
	return true
}

// anyInput makes up the next input of a conversation that has had so many messages.
func (s *schedule) anyInput(messages *int) journal.Body {
	recent := "m" + strconv.Itoa(max(1, *messages-s.rng.IntN(3)))
	switch n := s.rng.IntN(100); {
	case n < 46 || *messages == 0:
		return nextMessage(messages)
	case n < 52:
		s.says++
		return journal.Say{Say: chat.Say{Role: pick(s, chat.Staff, chat.Assistant), Text: "say " + strconv.Itoa(s.says)}}
	case n < 61: // With few texts, some edits change nothing and some undo another.
		return journal.Control{Kind: journal.Edit, ID: recent, Text: pick(s, "red", "green", "blue")}
	case n < 69:
		return journal.Control{Kind: journal.Delete, ID: recent}
	case n < 74:
		return journal.Control{Kind: journal.PauseControl, For: pick(s, "", "2s", "10s")}
	case n < 95:
		kind := pick(s, journal.Stop, journal.Resume, journal.Typing, journal.Reset, journal.Deliver)
		return journal.Control{Kind: kind, All: kind == journal.Reset && s.chance(0.3)}
	case n < 98:
		m := nextMessage(messages)
		m.Staff = true
		return m
	}
	return journal.Junk{}
}

func nextMessage(messages *int) journal.Message {
	*messages++
	return journal.Message{Message: chat.Message{ID: "m" + strconv.Itoa(*messages), Text: "red"}}
}

// anyAnswer makes up what a model call returns. Each draft has a text of its own.
func (s *schedule) anyAnswer(worker string) turn.Answer {
	if s.suffers(modelError, worker) {
		s.modelErrors++
		return turn.Answer{
			Error: "overloaded", Permanent: s.chance(0.4), RetryAfter: pick(s, 0, 0, 2*time.Second),
			Cause: pick(s, "", "", journal.Limited, journal.Rejected),
		}
	}
	s.drafts++
	draft := "draft " + strconv.Itoa(s.drafts)
	answer := turn.Answer{Answer: journal.Answer{Effects: s.anyEffects(draft)}}
	if !s.chance(0.07) {
		answer.Text = draft + s.padding
	}
	if s.chance(0.5) {
		answer.Remember = json.RawMessage(`"` + draft + `"`)
	}
	if answer.Effects.Commit != nil {
		answer.Commit = &gate.Commit{Agent: draft}
	}
	return answer
}

// anyEffects makes up effects that each name their draft. The healthy phase has no pause or wake-up, so that it ends.
func (s *schedule) anyEffects(draft string) (effects journal.Effects) {
	quoted := json.RawMessage(`"` + draft + `"`)
	if s.chance(s.effectOdds) {
		effects.State = pick(s, quoted, quoted, quoted, json.RawMessage("null"))
	}
	if s.chance(s.effectOdds) {
		effects.Commit = &journal.Outline{Writes: []journal.Document{{Path: draft}}}
	}
	if !s.healthy() && s.chance(s.effectOdds/4) {
		effects.Pause = new(pick(s, 0, 2*time.Second, 2*time.Second))
	}
	if !s.healthy() && s.chance(s.effectOdds) {
		effects.Wake = &journal.WakeRequest{After: s.upTo(2 * time.Second), Note: draft}
	}
	return effects
}

// anyDelivery makes up what a receiver does with a piece, and how long it asks the worker to wait.
func (s *schedule) anyDelivery(worker string, p piece) (journal.Part, time.Duration) {
	part := journal.Part{Receiver: p.receiver, Index: p.index, Result: journal.Delivered}
	if !s.suffers(receiverError, worker) {
		return part, 0
	}
	part.Result = pick(s, journal.Undelivered, journal.Unknown, journal.Partial)
	part.Permanent = part.Result == journal.Undelivered && s.chance(0.5)
	return part, pick(s, 0, time.Second, 6*time.Second)
}

// spoil makes a page that was just read stale or short, now and then.
func (s *schedule) spoil(reader string, page journal.Page) journal.Page {
	if s.suffers(staleRead, reader) {
		then := s.now().Add(-s.upTo(pick(s, 50*time.Millisecond, 10*time.Second)))
		for len(page.Entries) > 0 && page.Entries[len(page.Entries)-1].At.After(then) {
			page = journal.Page{Entries: page.Entries[:len(page.Entries)-1]}
		}
	}
	if len(page.Entries) > 2 && s.suffers(shortRead, reader) {
		page = journal.Page{Entries: page.Entries[:2+s.rng.IntN(len(page.Entries)-2)], More: true}
	}
	return page
}

// note adds a line to the trace.
func (s *schedule) note(who, format string, args ...any) {
	if s.trace != nil {
		fmt.Fprintf(s.trace, "%s  %-8s %s\n", s.now().Format("04:05.0000"), who, strings.ReplaceAll(fmt.Sprintf(format, args...), longPadding, "…"))
	}
}

// conclude fails the test, with the seed and the whole trace, if a promise was broken.
func (s *schedule) conclude(t *testing.T, seed uint64) {
	t.Helper()
	if len(s.violations) > 0 {
		t.Fatalf("\n%s\nseed %d breaks %s\nrun it again with -seed %d -seeds 1", s.trace, seed, s.violations[0], seed)
	}
	if *showTrace {
		t.Logf("seed %d:\n%s", seed, s.trace)
	}
}

// coverage counts what the schedules came across.
type coverage map[event]int

type event struct{ kind, name string }

func (s *schedule) saw(kind, name string) { s.coverage[event{kind, name}]++ }

// eventNames are the names of events, by their kind.
type eventNames map[string][]string

var (
	commonEvents = eventNames{
		"control": {"edit", "delete", "typing", "pause", "resume", "stop", "reset", "deliver", "erase"},
		"outcome": {"replied", "overtaken", "silent", "failed", "notice", "withdrawn", "stopped", "taken_over", "noted", "growth", "said", "across a say"},
		"discard": {"superseded", "early", "edited", "halted", "refused"},
		"effect":  {"state", "pause"},
		"memory":  {"of a reply"},
		"prepare": {"written"},
		"wake":    {"asked", "came"},
		"receipt": {"delivered", "failed", "unknown", "partial"},
		"refused": {"outcome"},
		"claim":   {"granted", "granted again", "denied", "failed"},
		"retry":   {"turn"},
		"send":    {"later piece"},
	}
	// rareEvents need several things to go wrong together, so a short run of real workers may miss one.
	rareEvents = eventNames{
		"discard": {"interrupted", "answered"},
		"memory":  {"of a silence"},
		"receipt": {"cancelled"},
		"prepare": {"called off", "abandoned", "unwritable", "written before a control"},
		"refused": {"discard", "claim", "memory", "prepare", "attempt", "receipt"},
		"retry":   {"delivery"},
		"send":    {"repeat"},
	}
)

func faultEvents(faults []fault) eventNames {
	events := eventNames{}
	for _, f := range slices.Concat(operationFaults, faults) {
		events["fault"] = append(events["fault"], string(f))
	}
	return events
}

// expect fails the test if an event has become rare, so that schedules cannot pass by being tame.
func (c coverage) expect(t *testing.T, atLeast int, wanted ...eventNames) {
	t.Helper()
	for _, events := range wanted {
		for kind, names := range events {
			for _, name := range names {
				if n := c[event{kind, name}]; n < atLeast {
					t.Errorf("%s %q came up only %d times", kind, name, n)
				}
			}
		}
	}
}

// describeEntry puts the body of an entry into a few words, for the trace.
func describeEntry(body journal.Body) string {
	switch b := body.(type) {
	case journal.Message:
		return fmt.Sprintf("message %s %q staff=%t retries=#%d", b.ID, b.Text, b.Staff, b.Retry.Seq)
	case journal.Control:
		return fmt.Sprintf("%s %s %s%s all=%t", b.Kind, b.ID, b.Text, b.For, b.All)
	case journal.Say:
		return b.Text
	case journal.Wake:
		return "wake-up of " + b.Note
	case journal.Prepare:
		return fmt.Sprintf("prepare %s of %v through #%d %q", b.ID, b.Covers, b.Through, b.Text)
	case journal.Outcome:
		return fmt.Sprintf("outcome %s %v through #%d %q overtaken=%t %+v %s", b.Result, b.Covers, b.Through, b.Text, b.Overtaken, b.Effects, b.Error)
	case journal.Discard:
		return fmt.Sprintf("discard: %s %s", b.Draft.Discarded, b.Prepare)
	case journal.Claim:
		return fmt.Sprintf("claim %d of %v", b.Number, b.Covers)
	case journal.Attempt:
		return fmt.Sprintf("attempt %d at #%d", b.Number, b.Reply)
	case journal.Receipt:
		return fmt.Sprintf("receipt of attempt %d at #%d: %s %v final=%t", b.Attempt, b.Reply, b.Result, b.Parts, b.Final())
	case journal.Resend:
		return fmt.Sprintf("resend #%d", b.Reply)
	}
	return journal.KindOf(body)
}
