package worker

import (
	"context"
	"errors"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder/worker/internal/pace"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

var errDraining = errors.New("the worker is stopping")

// conversation is the goroutine that sees one mailbox emptied: it waits out
// the window, takes the lease, and carries out the turn's steps.
type conversation struct {
	w    *worker
	key  names.Key
	held *mailbox

	cells

	decider   *turn.Decider // nil until the counter has said where to read from
	window    kv.Timer
	announced uint64 // the last message that the counter and the timer reflect
	wait      turn.Wait
	retry     retryWait
	refusals  int // of the lease, in a row

	waiter *pace.Waiter
	ticket *pace.Ticket // nil unless it is in the queue, or may call
	behind uint64       // the first sequence to come after its last turn ended
}

// cells are a conversation's keys in the buckets that are written on a condition.
type cells struct {
	counter   cell[kv.Counter]
	leaseCell cell[kv.Lease]
}

// serveConversation keeps the cells for the conversation's next turn. They
// know their revisions, which saves that turn a refused write and a read in each bucket.
func (w *worker) serveConversation(ctx context.Context, key names.Key, held *mailbox) {
	known := w.idleCells.Take(string(key), time.Now())
	if known.counter == nil {
		known = cells{counter: w.counter(key), leaseCell: w.lease(key)}
	}
	newConversation(w, key, held, known).run(ctx)
	w.idleCells.Set(string(key), time.Now(), known)
}

func newConversation(w *worker, key names.Key, held *mailbox, cells cells) *conversation {
	return &conversation{w: w, key: key, held: held, cells: cells, waiter: &pace.Waiter{Conversation: string(key)}}
}

func (c *conversation) run(ctx context.Context) {
	for failures := 0; !c.held.closeIfEmpty(); {
		switch err := c.serve(ctx); {
		case err == nil:
			failures = 0
		case closed(c.w.draining):
			c.handOver()
		case errors.Is(err, errStuck), errors.Is(err, stream.ErrNewerFormat):
			c.w.Logger.Warn("leaving a conversation for later", "conversation", c.key, "error", err)
			c.handBack(c.w.LeaseTTL)
		default:
			failures++
			c.w.complain(err)
			_ = backoff.Storage.Sleep(ctx, failures)
		}
	}
}

// serve makes one try at the lease, and does what there is to do under it.
func (c *conversation) serve(ctx context.Context) error {
	if err := c.debounce(ctx); err != nil || c.held.newest() == 0 {
		return err
	}
	// Queueing for the model before the lease spares renewals, and keeps the prompt fresh.
	defer c.leaveQueue()
	if forModel := c.wait.Postponed.IsZero() && !c.wait.Urgent; forModel && !c.awaitModel() {
		return nil
	}
	// The lease only spares the model a second call. The commit is what keeps a second reply out.
	lease, found, err := kv.Claimant{ID: c.w.id, TTL: c.w.LeaseTTL, Now: c.w.Store.Now}.Take(ctx, c.leaseCell)
	if err != nil {
		return err
	}
	if lease == nil {
		c.refusals++
		now := c.w.Store.Now()
		c.wait.NotBefore = now.Add(min(backoff.Storage.Delay(c.refusals), found.Expires.Sub(now)))
		return nil
	}
	defer lease.Release(ctx)
	if found.Holder != "" && found.Holder != c.w.id {
		c.w.Metrics.Takeovers.Inc()
	}
	c.refusals, c.wait = 0, turn.Wait{NotBefore: c.wait.NotBefore}
	return (&holder{conversation: c, lease: lease}).run(ctx)
}

// awaitStart makes a conversation wait its turn to begin, so that a burst of thousands cannot fill the way to NATS.
func (c *conversation) awaitStart() (fair.Ticket, error) {
	if c.decider != nil {
		return fair.Ticket{}, nil
	}
	class := c.held.class()
	start := c.w.Shared.joinStarts(c.w.id, class)
	if closed(start.Ready()) {
		return start, nil
	}
	defer c.held.signal() // The news that comes meanwhile is still to be seen to.
	for {
		select {
		case <-start.Ready():
			return start, nil
		case <-c.held.wake:
			if now := c.held.class(); now != class {
				start.Release()
				class, start = now, c.w.Shared.joinStarts(c.w.id, now)
			}
		case <-c.w.draining:
			start.Release()
			return fair.Ticket{}, errDraining
		}
	}
}

// joinQueue asks for a model call, unless that has been done, and reports whether the answer has come.
func (c *conversation) joinQueue() bool {
	if c.ticket != nil && closed(c.ticket.Ready()) && c.ticket.Revoked() {
		c.leaveQueue()
	}
	class := c.held.class()
	if c.ticket != nil && !closed(c.ticket.Ready()) && class != c.waiter.Class {
		c.leaveQueue()
	}
	if c.ticket == nil {
		// A conversation with a backlog goes to the back of the queue after each turn.
		c.waiter.Class, c.waiter.Oldest = class, max(c.held.oldest(), c.behind)
		c.ticket = c.w.queue.Join(c.waiter)
	}
	return closed(c.ticket.Ready())
}

// awaitModel waits in the queue. It returns false if there is news to see to first, or the worker stops.
func (c *conversation) awaitModel() bool {
	if c.joinQueue() {
		return true
	}
	select {
	case <-c.ticket.Ready():
		return true
	case <-c.held.wake:
	case <-c.w.draining:
	}
	return false
}

func (c *conversation) leaveQueue() {
	if c.ticket != nil {
		c.ticket.Release()
		c.ticket = nil
	}
}

// settle acknowledges the messages that the log shows to be finished.
func (c *conversation) settle() {
	if finished := c.held.takeThrough(c.decider.Settled()); len(finished) > 0 {
		answer(c.w.acks, finished, acknowledge)
		c.behind = c.w.inbox.newest() + 1
	}
}

// handBack leaves the messages to the consumer, which brings them to some worker after delay.
func (c *conversation) handBack(delay time.Duration) {
	answer(c.w.acks, c.held.takeThrough(c.held.newest()), redeliverAfter(delay))
	c.leaveQueue()
	*c = *newConversation(c.w, c.key, c.held, c.cells)
}

// handOver is handBack for a worker that stops. It waits for the consumer to
// confirm, since an embedded server is about to stop too.
func (c *conversation) handOver() {
	if inputs := c.held.takeThrough(c.held.newest()); len(inputs) > 0 {
		answer(c.w.acks, inputs[1:], redeliverAfter(0))
		_, _ = c.w.acks.Request(inputs[0].Ack, []byte(redeliverAfter(0)), limits.NATSTimeout)
	}
}
