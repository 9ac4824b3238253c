package responder

import (
	"context"
	"errors"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder/internal/pace"
	"github.com/turngate/turngate/responder/internal/turn"
)

// stallLimit is how many times a replica that is behind is waited for: about ten seconds.
const stallLimit = 32

var errStuck = errors.New("the log lacks an entry that it should have; it may have been purged")

// session carries out a turn's steps for as long as one lease lasts. It decides nothing.
type session struct {
	*conversation
	tenure *lease
	call   *call // nil unless the model is running

	failures int // of NATS, in a row
	stalls   int // reads that showed nothing new, and refused appends, since the log last grew
}

func (s *session) run(ctx context.Context) error {
	defer s.endCall()
	s.turn.Leased()
	for {
		s.observe()
		over, err := s.do(ctx, s.turn.Next(s.w.Store.Now()))
		switch {
		case over || errors.Is(err, errStuck) || errors.Is(err, journal.ErrNewerFormat):
			return err
		case err == nil:
			s.failures = 0
		default:
			// The turn keeps its draft or its receipt, so only the write is retried.
			s.failures++
			s.w.complain(err)
			if err := storeBackoff.Sleep(ctx, s.failures); err != nil {
				return err
			}
		}
	}
}

// observe tells the turn what has changed around it.
func (s *session) observe() {
	s.turn.Expect(s.held.newest())
	if s.held.nudged.Swap(false) {
		s.turn.Recheck()
	}
	if closed(s.w.draining) {
		s.turn.Retire()
	}
	if closed(s.w.expired) || !s.tenure.valid() {
		s.turn.Abandon()
	}
}

// do carries out one step, and reports whether it ends the session.
func (s *session) do(ctx context.Context, step turn.Step) (over bool, err error) {
	switch step := step.(type) {
	case turn.Read:
		return false, s.read(ctx, step)
	case turn.Append:
		return false, s.append(ctx, step)
	case turn.Generate:
		return s.generate(ctx, step), nil
	case turn.Await:
		s.await(ctx, step)
	case turn.Cancel:
		s.cancel()
	case turn.Verdict:
		s.tell(step)
	case turn.Restart:
		s.handBack(0)
		return true, nil
	case turn.Deliver:
		s.deliver(ctx, step)
	case turn.Acknowledge:
		return false, s.acknowledge(ctx, step)
	case turn.Debounce:
		s.reopen(ctx, step.Window)
		return true, nil
	case turn.Postpone:
		s.postpone(step.Until)
		return true, nil
	case turn.Yield:
		return true, nil
	case turn.Idle:
		// What is still held was removed from the log. The consumer drops it too.
		s.settle()
		answer(s.w.conn, s.held.takeThrough(s.turn.Position()-1), redeliverAfter(s.w.pulse()))
		return true, nil
	}
	return false, nil
}

func (s *session) read(ctx context.Context, step turn.Read) error {
	page, err := s.w.reader.Read(ctx, s.key, step.From)
	if err != nil {
		return err
	}
	before := s.turn.Position()
	s.turn.Saw(page)
	if s.turn.Position() > before {
		s.stalls = 0
	} else if s.held.newest() >= before {
		return s.stall(ctx)
	}
	return nil
}

func (s *session) append(ctx context.Context, step turn.Append) error {
	seq, err := s.w.writer.Append(ctx, s.key, step.Record, step.After)
	if err == nil {
		s.stalls = 0
		s.turn.Appended(step, seq)
		if _, ended := step.Record.(journal.Outcome); ended {
			s.leaveQueue()
		}
		s.report(step.Record)
		return nil
	}
	s.turn.Recheck()
	if errors.Is(err, journal.ErrRefused) {
		return s.stall(ctx)
	}
	return err
}

// stall gives a replica time to catch up. The first time, the next read usually explains it.
func (s *session) stall(ctx context.Context) error {
	switch s.stalls++; s.stalls {
	case 1:
		return nil
	case stallLimit:
		return errStuck
	default:
		return storeBackoff.Sleep(ctx, s.stalls-1)
	}
}

func (s *session) acknowledge(ctx context.Context, step turn.Acknowledge) error {
	if step.Failure != nil {
		if err := s.w.writer.AddFailure(ctx, s.key, *step.Failure); err != nil {
			return err
		}
	}
	if err := s.count(ctx); err != nil {
		return err
	}
	s.turn.Acknowledged()
	if s.ticket == nil { // Otherwise the ticket is the next turn's already.
		s.waiter = &pace.Waiter{Conversation: string(s.key)}
	}
	s.settle()
	return nil
}

func (s *session) count(ctx context.Context) error {
	counted, err := s.counter.Change(ctx, func(counter kv.Counter) (kv.Counter, bool) { return s.turn.Count(counter), true })
	if err == nil {
		s.counted, s.announced = counted, max(s.announced, s.turn.Position()-1)
	}
	return err
}

// reopen puts the window that the log calls for in the timer.
func (s *session) reopen(ctx context.Context, window kv.Timer) {
	if err := s.count(ctx); err != nil {
		s.w.complain(err)
	}
	s.setTimer(ctx, func(kv.Timer) kv.Timer { return window })
}

// postpone leaves a long wait to the consumer, so that a receiver that is down
// for hours costs no memory and no renewals.
func (s *session) postpone(until time.Time) {
	if wait := until.Sub(s.w.Store.Now()); wait > s.w.LeaseTTL {
		s.handBack(wait)
		return
	}
	s.wait.Postponed = until
}
