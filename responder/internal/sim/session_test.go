package sim

import (
	"errors"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder/internal/turn"
)

const stallLimit = 32

// session follows responder's session.go: it carries out steps for as long as one lease lasts.
type session struct {
	*conversation
	tenure  *tenure
	call    *call
	wrote   uint64   // the last entry that this session knows it stored
	sending *attempt // until the turn is done with its result

	failures, stalls int
}

func (s *session) run() error {
	s.turn.Leased()
	for {
		s.observe()
		step := s.turn.Next(s.w.time())
		s.witness(step)
		over, err := s.do(step)
		switch {
		case over || errors.Is(err, errStuck):
			return err
		case err == nil:
			s.failures = 0
		default:
			s.failures++
			s.sleep(storeBackoff.Seeded(s.failures, s.w.rng.Uint64()))
		}
	}
}

func (s *session) observe() {
	s.turn.Expect(s.newest())
	if s.nudged {
		s.nudged = false
		s.turn.Recheck()
	}
	if s.w.draining {
		s.turn.Retire()
	}
	if s.w.expired || !s.tenure.valid() {
		s.turn.Abandon()
	}
}

// witness shows a step to the trace and the checker, and stops a turn that goes round in circles.
func (s *session) witness(step turn.Step) {
	if s.w.trace != nil {
		s.note("%s", describeStep(step))
	}
	if s.w.steps++; s.w.steps > stepLimit {
		s.w.fail(kept, "the steps do not end")
		s.suspend(never)
	}
	switch step.(type) {
	case turn.Acknowledge, turn.Postpone, turn.Yield:
		if s.sending != nil {
			s.sending.concluded()
			s.sending = nil
		}
	}
}

func (s *session) do(step turn.Step) (over bool, err error) {
	switch step := step.(type) {
	case turn.Read:
		return false, s.read(step)
	case turn.Append:
		return false, s.append(step)
	case turn.Acknowledge:
		return false, s.acknowledge(step)
	case turn.Generate:
		s.generate(step)
	case turn.Await:
		s.await(step)
	case turn.Cancel:
		s.cancel()
	case turn.Verdict:
		s.tell(step)
	case turn.Deliver:
		s.deliver(step)
	default:
		s.leave(step)
		return true, nil
	}
	return false, nil
}

func (s *session) leave(step turn.Step) {
	switch step := step.(type) {
	case turn.Restart:
		s.w.reach("step", "restart")
		s.handBack(0)
	case turn.Debounce:
		_ = s.count() // The log also says when the window is due.
		s.setTimer(func(kv.Timer) kv.Timer { return step.Window })
	case turn.Postpone:
		s.w.reach("step", "postpone")
		if wait := step.Until.Sub(s.w.time()); wait > leaseTTL {
			s.handBack(wait)
		} else {
			s.wait.Postponed = step.Until
		}
	case turn.Yield:
		s.w.reach("step", "yield")
	case turn.Idle:
		s.settle()
		s.giveUp(s.turn.Position()-1, pulse)
	default:
		panic("the simulation does not know the step " + describeStep(step))
	}
}

func (s *session) read(step turn.Read) error {
	before := s.turn.Position()
	if s.turn.Saw(s.fetch(step.From)); s.turn.Position() > before {
		s.stalls = 0
	} else if s.newest() >= before {
		return s.stall()
	}
	return nil
}

func (s *session) append(step turn.Append) error {
	if _, receipt := step.Record.(journal.Receipt); receipt && s.w.flaw == skippedReceipt {
		s.turn.Appended(step, step.After)
		return nil
	}
	s.hop()
	seq, err := s.publish(step)
	if s.hop(); err != nil {
		if s.turn.Recheck(); errors.Is(err, stream.ErrRefused) {
			return s.stall()
		}
		return err
	}
	s.stalls, s.wrote = 0, seq
	s.turn.Appended(step, seq)
	if o, commit := step.Record.(journal.Outcome); commit && s.w.flaw == ackBeforeDelivery {
		s.acknowledgeThrough(o.Through)
	}
	return nil
}

func (s *session) publish(step turn.Append) (uint64, error) {
	w, chat := s.w, s.chat
	switch {
	case w.suffers(lostWrite, w.id):
		return 0, errTimeout
	case w.suffers(lateWrite, w.id):
		w.after(w.upTo(pick(w.world, 10*time.Millisecond, leaseTTL)), nil, func() { _, _ = chat.storeIfLast(step.Record, step.After) })
		return 0, errTimeout
	}
	seq, err := chat.storeIfLast(step.Record, step.After)
	if err == nil && w.suffers(lostAck, w.id) {
		return 0, pick(w.world, errTimeout, stream.ErrRefused) // A repeated request meets its own write.
	}
	return seq, err
}

func (s *session) stall() error {
	switch s.stalls++; s.stalls {
	case 1:
	case stallLimit:
		return errStuck
	default:
		s.sleep(storeBackoff.Seeded(s.stalls-1, s.w.rng.Uint64()))
	}
	return nil
}

func (s *session) acknowledge(step turn.Acknowledge) error {
	if step.Failure != nil {
		if s.hop(); s.w.suffers(lostWrite, s.w.id) {
			return errTimeout
		}
		s.chat.index(*step.Failure)
	}
	if err := s.count(); err != nil {
		return err
	}
	s.turn.Acknowledged()
	s.settle()
	return nil
}

func (s *session) count() error {
	counted, err := change(s.conversation, &s.chat.counter, func(counter kv.Counter) (kv.Counter, bool) { return s.turn.Count(counter), true })
	if err != nil {
		return err
	}
	if s.counted, s.announced = counted, max(s.announced, s.turn.Position()-1); s.w.trace != nil {
		s.note("left the counter at outcome #%d", counted.Outcome)
	}
	return nil
}

func (s *session) await(step turn.Await) {
	beat := s.w.now + pulse
	until := beat
	if !step.Until.IsZero() {
		until = min(until, s.w.when(step.Until))
	}
	if s.call == nil || !s.call.asking && !s.call.done {
		s.listen(until)
	}
	switch {
	case s.call != nil && s.call.asking:
		s.call.asking = false
		s.turn.Claiming("")
	case s.call != nil && s.call.done:
		s.returned(s.call.answer)
	case s.w.now >= beat:
		s.checkCounter()
	}
}

func (s *session) checkCounter() {
	counted, err := change(s.conversation, &s.chat.counter, func(counter kv.Counter) (kv.Counter, bool) { return counter, false })
	if err == nil {
		s.counted = counted
	}
	if counted.Version >= s.turn.Position() {
		s.turn.Recheck()
	}
}
