package worker_test

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// actor carries out one decider's steps, each as plainly as its description in package turn allows.
type actor struct {
	*deciderWorld
	name     string
	skew     time.Duration // of its clock
	decider  *turn.Decider // nil after a restart
	witness  *checker      // of the time when that decider began, since it may outlast an erase
	running  *modelCall
	asking   bool   // that call waits for the answer to a claim
	appended uint64 // the last entry that it knows it stored
}

func (a *actor) localTime() time.Time { return a.clock.Add(a.skew) }

func (a *actor) step() {
	switch {
	case a.decider == nil:
		a.open()
	case a.suffers(restart, a.name):
		a.decider, a.running, a.asking = nil, nil, false
	case a.suffers(lostLease, a.name):
		a.decider.Abandon()
	case a.suffers(retirement, a.name):
		a.decider.Retire()
	default:
		a.do(a.decider.Next(a.localTime()))
	}
}

// open starts a decider from the counter and the ack floor, if an input is unacknowledged.
func (a *actor) open() {
	input := a.firstUnacknowledged()
	if input == 0 || !a.writeCounter(func(counter kv.Counter) kv.Counter { return counter }) {
		return
	}
	floor := pick(a.schedule, input-1, a.rng.Uint64N(input)) // A worker's floor may be an old one.
	a.note(a.name, "starts from floor #%d and outcome #%d", floor, a.counter.Outcome)
	a.decider, a.witness = turn.New(a.policy, "ann", a.name), a.checker
	if a.counter.Outcome > 0 && a.counter.Outcome <= a.removed {
		a.counter = kv.Counter{}
	}
	if a.counter.Outcome > 0 {
		last, _ := ledger.Load(a.counter.Outcome, ledger.Ending{}, func(seq uint64) (journal.Entry, error) { return a.log[seq-1], nil })
		if a.decider.Skip(floor, a.counter, last) {
			a.saw("counter", "followed")
		}
	}
	a.decider.Counted(a.counter)
	a.decider.Expect(input)
}

// writeCounter reports whether the write is known to have succeeded.
func (a *actor) writeCounter(change func(kv.Counter) kv.Counter) bool {
	if a.suffers(failedWrite, a.name) {
		return false
	}
	if a.sabotage == constantToken {
		a.counter.Token = "constant"
	}
	a.counter = change(a.counter)
	if a.counter.Outcome == 0 && a.counter.Token == "" {
		a.counter.Token = strconv.FormatUint(a.rng.Uint64(), 36)
	}
	if a.suffers(unseenWrite, a.name) {
		return false
	}
	if a.decider != nil {
		a.decider.Counted(a.counter)
	}
	return true
}

func (a *actor) do(step turn.Step) {
	a.note(a.name, "%T", step)
	switch step := step.(type) {
	case turn.Read:
		a.read(step)
	case turn.Append:
		a.append(step)
	case turn.Prepare:
		a.prepare(step)
	case turn.Decide:
		a.decide(step)
	case turn.Generate:
		a.generate(step)
	case turn.Await:
		a.await()
	case turn.Cancel:
		a.decider.Cancelling()
		a.returned(pick(a.schedule, turn.Answer{Cancelled: true}, a.running.answer)) // Some models answer all the same.
	case turn.Verdict:
		a.witness.told(a.running, step.Fresh)
		a.decider.Told()
		a.asking = false
	case turn.Deliver:
		a.deliver(step)
	case turn.Acknowledge:
		a.acknowledge(step)
	case turn.Debounce:
		a.writeCounter(a.decider.Count)
		a.comeBack()
	case turn.Postpone, turn.Yield, turn.Idle:
		a.comeBack()
	case turn.Restart:
		if a.witness == a.checker {
			a.fail(promiseKept, "a decider starts again, though nothing is erased")
		}
		a.saw("erase", "noticed")
		a.decider = nil
	default:
		a.fail(promiseKept, "a decider asks for %T", step)
	}
}

// comeBack stands for giving the lease up and taking it again later.
func (a *actor) comeBack() {
	a.clock = a.clock.Add(a.upTo(time.Second))
	if !a.suffers(lostAck, a.name) {
		a.acknowledgeThrough(a.decider.Settled())
	}
	a.decider.Leased()
}

func (a *actor) read(step turn.Read) {
	page := a.spoil(a.name, journal.Page{Entries: slices.Clone(a.entriesFrom(step.From))})
	for i, entry := range page.Entries {
		switch c, _ := entry.Body.(journal.Control); {
		case c.Kind == journal.Reset && a.sabotage == ignoredReset:
			page.Entries[i].Body = journal.Control{Kind: journal.Deliver}
		case c.Kind == journal.Reset && a.sabotage == eraseAsReset:
			page.Entries[i].Body = journal.Control{Kind: journal.Reset}
		}
	}
	a.decider.Saw(page)
}

func (a *actor) append(step turn.Append) {
	if _, receipt := step.Record.(journal.Receipt); receipt && a.sabotage == skippedReceipt {
		a.decider.Appended(step, step.After)
		return
	}
	var seq uint64
	switch {
	case a.suffers(failedWrite, a.name):
	case a.suffers(lateWrite, a.name):
		a.delayed = append(a.delayed, func() { a.storeIfLast(step.Record, step.After) })
	default:
		seq = a.storeIfLast(step.Record, step.After)
	}
	if seq > 0 && a.witness != a.checker {
		a.fail(promiseForgotten, "#%d is stored by a decider that began before the erase", seq)
	}
	if seq == 0 || a.suffers(unseenWrite, a.name) {
		a.decider.Recheck()
		return
	}
	a.appended = seq
	a.decider.Appended(step, seq)
	if o, commit := step.Record.(journal.Outcome); commit && a.sabotage == ackBeforeDelivery {
		a.acknowledgeThrough(o.Through)
	}
}

func (a *actor) generate(step turn.Generate) {
	c := &modelCall{worker: a.name, started: a.localTime(), read: a.decider.Position() - 1, state: step.State, answer: a.anyAnswer(a.name)}
	c.answer.OthersServed = a.chance(0.5)
	for _, in := range step.Messages {
		if in.Wake != nil {
			in.ID = in.Wake.Note
		}
		c.pending = append(c.pending, responder.Message{ID: in.ID, Text: in.Text})
	}
	for _, line := range step.History {
		var memory journal.Memory
		if line.Memory.Seq > 0 {
			memory, _ = a.log[line.Memory.Seq-1].Body.(journal.Memory)
		}
		c.history = append(c.history, responder.Message{ID: line.ID, Role: line.Role, Text: line.Text, Memory: memory.Value})
	}
	a.running = c
	a.witness.began(c)
	a.decider.Began(step, c.started)
}

// await lets one of the things happen that a worker waits for.
func (a *actor) await() {
	a.clock = a.clock.Add(a.upTo(500 * time.Millisecond))
	switch {
	case a.running == nil || a.asking || a.chance(0.4):
		a.decider.Recheck()
	case a.chance(0.25):
		a.asking = true
		a.decider.Claiming("")
	default:
		a.returned(a.running.answer)
	}
}

func (a *actor) returned(answer turn.Answer) {
	a.running, a.asking = nil, false
	a.decider.Returned(answer, a.localTime())
}

// deliver sends the one receiver the next piece that it lacks.
func (a *actor) deliver(step turn.Deliver) {
	receiver, parts := a.receivers[0], step.Done
	if a.sabotage == ignoredReceipt && !a.healthy() {
		parts = nil
	}
	index, wanted := turn.NextPiece(parts, receiver.name, receiver.pieces)
	if !wanted {
		a.decider.Sent(parts, 0, a.localTime())
		return
	}
	s := send{reply: step.Seq, id: cmp.Or(step.Outcome.ReplyID, step.Outcome.ID), text: step.Outcome.Text, announced: a.appended, piece: piece{receiver.name, index}}
	if notice := step.Outcome.Notice; notice != nil {
		s.text = notice.Text
	}
	part, wait := a.anyDelivery(a.name, s.piece)
	s.result = part.Result
	a.witness.sent(s)
	parts = append(parts, part)
	if next, more := turn.NextPiece(parts, receiver.name, receiver.pieces); more && part.Done() {
		parts = append(parts, journal.Part{Receiver: receiver.name, Index: next, Result: journal.Partial})
	}
	a.decider.Sent(parts, wait, a.localTime())
}

func (a *actor) acknowledge(step turn.Acknowledge) {
	if step.Failure != nil {
		a.list(step.Failure.Seq)
	}
	if step.Wake != nil {
		if a.suffers(failedWrite, a.name) {
			return
		}
		a.setAlarm(step.Wake.At)
	}
	if !a.writeCounter(a.decider.Count) {
		return
	}
	a.decider.Acknowledged()
	if !a.suffers(lostAck, a.name) {
		a.acknowledgeThrough(a.decider.Settled())
	}
}
