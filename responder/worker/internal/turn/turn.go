package turn

import (
	"cmp"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/window"
	"github.com/turngate/turngate/kv"
)

// Decider is one worker's knowledge of one conversation, from which it decides each next step. It is not safe for concurrent use.
type Decider struct {
	policy Policy
	key    names.Key
	worker string

	log      *ledger.Ledger
	next     uint64 // the first entry not yet read
	anchor   uint64 // an entry that was in the log; if a read passes it and does not show it, the log has been erased
	erased   bool   // a read has shown that
	current  bool   // nothing suggests that the log has grown since it was read
	expected uint64 // an input known to be in the log
	counted  uint64 // the last outcome that the counter is known to point to
	settled  uint64 // the last input that it covers
	lastDue  uint64 // the last entry that brought the conversation back from being parked
	waited   bool   // the person has waited for a human at some time since the outcome that is counted

	counter     kv.Counter // as it was last written
	provedToken string     // the latest token of the counter that an append has followed
	connected   time.Time  // since when the worker has had its connection to NATS

	lease      leaseState
	draft      *draft
	notBefore  time.Time           // of the next model call
	gaveUp     *Answer             // why no call follows, or nil
	cleared    bool                // this worker's own append has announced a send
	receipt    *journal.Receipt    // of a send, until the log has it
	transcript *journal.Transcript // likewise
	commit     *gate.Commit        // of the open prepare, if that is this worker's
	decision   *gate.Decision      // on the open prepare
	refusals   gate.Refusals       // of the turn's last prepare, if this worker was refused
	chosen     window.Habit        // after the last message that this decider had a window chosen for
}

// leaseState is how much the lease still allows.
type leaseState int

const (
	holding   leaseState = iota
	retiring             // finish what is under way
	abandoned            // only record what has happened
)

// New returns a decider that reads the conversation from its beginning.
func New(policy Policy, key names.Key, worker string) *Decider {
	return &Decider{policy: policy, key: key, worker: worker, log: ledger.New(policy.History), next: 1}
}

// Skip moves a new decider past what is finished. The floor is the consumer's ack
// floor, taken before the counter; last is what the counter points to. If the
// log does not bear the counter out, Skip does nothing and returns false.
func (t *Decider) Skip(floor uint64, counter kv.Counter, last ledger.Ending) bool {
	last.Receipt = journal.Receipt{Result: journal.Delivery(counter.Delivery)}
	if last.Seq == 0 || last.Outcome.Settled() != counter.Through || last.Owed() {
		return false
	}
	t.log.StartAfter(last)
	t.next = max(floor, counter.Through) + 1
	t.Acknowledged()
	return true
}

// Next returns what to do now. It changes nothing.
func (t *Decider) Next(now time.Time) Step {
	switch {
	case t.draft != nil && t.draft.running && (t.erased || t.reasonToDiscard() != ""):
		return Cancel{}
	case t.erased:
		return Restart{}
	case t.cleared && t.lease != abandoned:
		return t.deliver()
	case !t.current || t.expected >= t.next:
		return Read{From: min(t.next, cmp.Or(t.anchor, t.next))}
	case t.receipt != nil:
		return t.append(*t.receipt)
	case t.transcript != nil:
		return t.append(*t.transcript)
	case t.draft != nil:
		return t.nextForDraft(now)
	case t.log.Prepare != nil:
		return t.nextForPrepare(now)
	case t.log.Last.Owed():
		return t.nextForDelivery(now)
	case t.log.Last.Seq > t.counted:
		return t.acknowledge()
	case t.log.Newest == 0:
		return Idle{}
	case t.lease != holding:
		return Yield{}
	default:
		return t.nextForInput(now)
	}
}

func (t *Decider) acknowledge() Acknowledge {
	last := &t.log.Last
	step := Acknowledge{Failure: t.failure(), Queue: t.queue(), Repeated: last.Attempts > 1 || last.Receipt.Result == journal.Cancelled}
	if last.Outcome.Effects.Wake {
		step.Wake = t.log.Wake
	}
	return step
}

func (t *Decider) append(record journal.Record) Append {
	return Append{Record: record, After: t.log.Tail}
}

func (t *Decider) end(o *journal.Outcome) Append {
	t.log.Link(o)
	t.log.Shrink(o)
	return t.append(*o)
}

// Saw takes the result of a [Read].
func (t *Decider) Saw(page journal.Page) {
	anchor := t.anchor
	for _, entry := range page.Entries {
		switch {
		case entry.Seq == anchor:
			anchor = 0
		case anchor > 0 && entry.Seq > anchor:
			t.erased = true
			return
		}
		if entry.Seq >= t.next {
			t.apply(entry)
		}
	}
	t.current = !page.More
}

// Appended takes the result of an [Append] that was stored at seq.
func (t *Decider) Appended(step Append, seq uint64) {
	t.apply(journal.Entry{Seq: seq, Body: step.Record})
	t.provedToken = t.counter.Token
	switch step.Record.(type) {
	case journal.Outcome, journal.Attempt:
		t.cleared = t.log.Last.Owed() && !t.log.Erasing
	}
}

// apply also drops what this worker meant to write once the log has it, which
// it may after an append that seemed to fail.
func (t *Decider) apply(entry journal.Entry) {
	t.log.Apply(entry)
	t.waited = t.waited || t.log.Wait.IsOpen()
	t.forgetHabit(entry)
	if journal.IsDue(entry.Body) {
		t.lastDue = entry.Seq
	}
	t.next, t.anchor = entry.Seq+1, max(t.anchor, entry.Seq)
	switch entry.Body.(type) {
	case journal.Outcome:
		t.gaveUp, t.refusals = nil, nil
	case journal.Prepare:
		t.refusals = nil
		if t.draft != nil && t.draft.recordedIn(entry.Body) {
			t.commit = t.draft.answer.Commit
		}
	}
	if t.log.Prepare == nil {
		t.commit, t.decision = nil, nil
	}
	if t.draft != nil && t.draft.recordedIn(entry.Body) {
		t.draft = nil
	}
	if t.draft != nil {
		t.draft.notice(t.policy, entry)
	}
	if t.receipt != nil && !lacks(&t.log.Last, *t.receipt) {
		t.receipt = nil
	}
	if t.transcript != nil && !t.log.Lacks(*t.transcript) {
		t.transcript = nil
	}
}

// Recheck says that the log may have grown.
func (t *Decider) Recheck() { t.current = false }

// Expect says that the log has an input at seq, so a read without it is old. The first such input is the anchor.
// If that is finished already, the last outcome is, or nothing would show that this has been erased since.
func (t *Decider) Expect(seq uint64) {
	t.expected = max(t.expected, seq)
	switch {
	case t.anchor > 0:
	case seq >= t.next:
		t.anchor = seq
	default:
		t.anchor = t.log.Last.Seq
	}
}

// Acknowledged takes the result of an [Acknowledge].
func (t *Decider) Acknowledged() {
	t.counted, t.settled = t.log.Last.Seq, t.log.Last.Outcome.Settled()
	t.waited = t.log.Wait.IsOpen()
}

// Settled is the last input that needs nothing more.
func (t *Decider) Settled() uint64 { return t.settled }

// carryoverTrusted is how long an outcome is taken to be still in the log. Only a purge by hand removes one and leaves the counter.
const carryoverTrusted = 5 * time.Second

// Carryover is what a decider leaves for its conversation's next turn.
type Carryover struct {
	Last ledger.Ending
	// Tail is the last entry that was read, if no input was open then, and otherwise 0.
	Tail uint64
}

// Size is about how many bytes a carryover takes.
func (c Carryover) Size() int { return c.Last.Size() }

// Carryover returns what the next decider can start from.
func (t *Decider) Carryover() Carryover {
	if t.log.Newest > 0 {
		return Carryover{Last: t.log.Last}
	}
	return Carryover{Last: t.log.Last, Tail: t.log.Tail}
}

// Resume is [Decider.Skip] for a turn that has only just ended, which needs no outcome from the log.
// An erase removes the counter too, and so ends the carryover. A purge of the subject alone may go unnoticed.
func (t *Decider) Resume(floor uint64, counter kv.Counter, c Carryover, now time.Time) bool {
	isFresh := c.Tail > floor && now.Sub(c.Last.Outcome.At) < carryoverTrusted
	if c.Last.Seq != counter.Outcome || !isFresh || !t.Skip(floor, counter, c.Last) {
		return false
	}
	t.log.Tail, t.next, t.anchor = c.Tail, c.Tail+1, c.Tail
	return true
}

// Position is the first entry not yet read.
func (t *Decider) Position() uint64 { return t.next }

// Leased says that the lease was taken. Others may have written meanwhile.
func (t *Decider) Leased() {
	t.lease, t.gaveUp = holding, nil
	t.current, t.cleared = false, false
}

// Connected says since when the worker has been connected to NATS without a break.
func (t *Decider) Connected(since time.Time) { t.connected = since }

// Retire says to finish what is under way and start nothing.
func (t *Decider) Retire() { t.lease = max(t.lease, retiring) }

// Abandon says that the lease is lost, or that the time to retire has run out.
func (t *Decider) Abandon() { t.lease = abandoned }
