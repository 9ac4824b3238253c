package worker

import (
	"context"
	"errors"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder/worker/internal/pace"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// stallLimit is how many times a replica that is behind is waited for: about ten seconds.
const stallLimit = 32

var errStuck = errors.New("the log lacks an entry that it should have; it may have been purged")

// holder carries out a turn's steps for as long as one lease lasts. It decides nothing.
type holder struct {
	*conversation
	lease *kv.Hold
	pulse *time.Ticker
	call  *call // nil unless the model is running

	failures int // of NATS, since a step other than a read succeeded
	stalls   int // reads that showed nothing new, and refused appends, since the log last grew

	gaveUpListening time.Time // when a transcription last timed out
}

func (h *holder) run(ctx context.Context) error {
	defer h.dropCall(ctx)
	h.pulse = time.NewTicker(h.w.pulse())
	defer h.pulse.Stop()
	h.decider.Leased()
	for {
		h.observe()
		step := h.decider.Next(h.w.Store.Now())
		_, reads := step.(turn.Read)
		over, err := h.do(ctx, step)
		switch {
		case over || errors.Is(err, errStuck) || errors.Is(err, stream.ErrNewerFormat):
			return err
		case err == nil && reads: // Each write that fails is followed by a read, which must not end its back-off.
		case err == nil:
			h.failures = 0
		default:
			// The decider keeps its draft or its receipt, so only the write is retried.
			h.failures++
			h.w.complain(err)
			if err := backoff.Storage.Sleep(ctx, h.failures); err != nil {
				return err
			}
		}
	}
}

// observe tells the decider what has changed around it.
func (h *holder) observe() {
	h.decider.Connected(h.w.Store.Connected())
	h.decider.Expect(h.held.newest())
	if h.held.nudged.Swap(false) {
		h.decider.Recheck()
	}
	if closed(h.w.draining) {
		h.decider.Retire()
	}
	if closed(h.w.expired) || !h.lease.Valid() {
		h.decider.Abandon()
	}
}

// do carries out one step, and reports whether the lease is to be released.
func (h *holder) do(ctx context.Context, step turn.Step) (over bool, err error) {
	switch step := step.(type) {
	case turn.Read:
		return false, h.read(ctx, step)
	case turn.Fetch:
		return false, h.fetch(ctx, step)
	case turn.Append:
		return false, h.append(ctx, step)
	case turn.Prepare:
		return false, h.prepare(ctx, step)
	case turn.Decide:
		return false, h.decide(ctx, step)
	case turn.Generate:
		return h.generate(ctx, step)
	case turn.Choose:
		h.setTimer(h.decider.Chose(h.w.learning.choose(step)))
	case turn.Transcribe:
		h.transcribe(ctx, step)
	case turn.Await:
		h.await(ctx, step)
	case turn.Cancel:
		h.cancel(ctx)
	case turn.Verdict:
		h.tell(step)
	case turn.Restart:
		h.handBack(0)
		return true, nil
	case turn.Deliver:
		h.deliver(ctx, step)
	case turn.Acknowledge:
		return false, h.acknowledge(ctx, step)
	case turn.Debounce:
		h.reopen(ctx, step.Window)
		return true, nil
	case turn.Postpone:
		err := h.postpone(ctx, step)
		return err == nil, err
	case turn.Yield:
		return true, nil
	case turn.Idle:
		// What is still held was removed from the log. The consumer drops it too.
		h.settle()
		answer(h.w.acks, h.held.takeThrough(h.decider.Position()-1), redeliverAfter(h.w.pulse()))
		return true, nil
	}
	return false, nil
}

func (h *holder) read(ctx context.Context, step turn.Read) error {
	select {
	case <-h.pulse.C: // The reads of a flood may never catch up, and the limits on it go by the counter.
		h.beat(ctx)
	default:
	}
	page, err := h.w.log.Read(h.forReading(ctx), h.key, step.From)
	if err != nil {
		return err
	}
	before := h.decider.Position()
	h.decider.Saw(page)
	if h.decider.Position() > before {
		h.stalls = 0
	} else if h.held.newest() >= before {
		return h.stall(ctx)
	}
	return nil
}

func (h *holder) append(ctx context.Context, step turn.Append) error {
	seq, err := h.w.log.Append(ctx, h.key, step.Record, step.After)
	if err == nil {
		h.stalls = 0
		h.exportSpans(step.Record)
		h.decider.Appended(step, seq)
		if _, ended := step.Record.(journal.Outcome); ended {
			h.leaveQueue()
		}
		h.report(step.Record)
		return nil
	}
	h.decider.Recheck()
	if errors.Is(err, stream.ErrRefused) {
		return h.stall(ctx)
	}
	return err
}

// stall gives a replica time to catch up. The first time, the next read usually explains it.
func (h *holder) stall(ctx context.Context) error {
	switch h.stalls++; h.stalls {
	case 1:
		return nil
	case stallLimit:
		return errStuck
	default:
		return backoff.Storage.Sleep(ctx, h.stalls-1)
	}
}

func (h *holder) acknowledge(ctx context.Context, step turn.Acknowledge) error {
	if step.Failure != nil {
		if err := h.w.log.AddFailure(ctx, h.key, *step.Failure); err != nil {
			return err
		}
	}
	if step.Wake != nil {
		if err := h.w.log.AddAlarm(ctx, h.key, step.Wake.At); err != nil {
			return err
		}
	}
	if err := h.indexWait(ctx, step.Queue); err != nil {
		return err
	}
	if step.Repeated {
		_ = h.w.log.RemoveRetrying(ctx, h.key) // Whoever lists it next corrects the index.
		if err := h.w.log.Unpark(ctx, h.key); err != nil {
			return err
		}
	}
	if err := h.count(ctx); err != nil {
		return err
	}
	h.decider.Acknowledged()
	if carryover := h.decider.Carryover(); carryover.Last.Outcome.Previous > 0 { // Most first turns have no second.
		h.w.carryovers.Set(string(h.key), time.Now(), carryover)
	}
	if h.ticket == nil { // Otherwise the ticket is the next turn's already.
		h.waiter = &pace.Waiter{Conversation: string(h.key)}
	}
	h.settle()
	return nil
}

func (h *holder) indexWait(ctx context.Context, queue *turn.Queue) error {
	if queue == nil {
		return nil
	}
	return h.w.log.IndexWait(ctx, h.key, queue.Wait, queue.AsOf)
}

func (h *holder) count(ctx context.Context) error {
	arrivals := h.held.after(h.announced)
	err := h.writeCounter(ctx, func(counter kv.Counter) kv.Counter {
		return h.decider.Count(turn.Witness(counter, arrivals, h.w.Store.Connected()))
	})
	if err == nil {
		h.announced = max(h.announced, h.decider.Position()-1)
	}
	return err
}

// beat counts the messages that have come while the turn waits for a model or a receiver, since
// MAX_PENDING goes by the counter. It also learns from the counter of a message whose nudge was lost.
func (h *holder) beat(ctx context.Context) {
	arrivals := h.held.after(h.announced)
	err := h.writeCounter(ctx, func(counter kv.Counter) kv.Counter { return h.advance(counter, arrivals) })
	if err == nil && h.counter.Value().Version >= h.decider.Position() {
		h.decider.Recheck()
	}
}

// reopen puts the window that the log calls for in the timer.
func (h *holder) reopen(ctx context.Context, window kv.Timer) {
	if err := h.count(ctx); err != nil {
		h.w.complain(err)
	}
	h.setTimer(window)
}
