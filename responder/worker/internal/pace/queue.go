package pace

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"
)

// reviewEvery is how often the turns that wait are checked for having waited too long.
const reviewEvery = 250 * time.Millisecond

// staleOutage is how long an outage is still reported once no turn is trying the model.
const staleOutage = 10 * time.Second

// Queue lets turns call the model in order, as the pace and the limit on calls at
// once allow. It is safe for concurrent use.
type Queue struct {
	retryFor time.Duration

	mu       sync.Mutex
	pace     pace
	free     int
	waiting  []*Ticket // the oldest first
	alarm    *time.Timer
	reviewed time.Time
}

// NewQueue returns a queue that allows so many calls at once, and gives up on a turn
// once the model has served nobody for retryFor.
func NewQueue(concurrency int, retryFor time.Duration) *Queue {
	return &Queue{free: concurrency, retryFor: retryFor}
}

// Waiter is a turn that wants the model. It keeps its place from one ticket to the next.
type Waiter struct {
	Conversation string
	// Oldest is the sequence of its first message, which is its place in the queue.
	Oldest uint64

	since                 time.Time // when it first joined
	firstError, lastError time.Time
	totals                totals // the pace's, as of the last error
}

// Ticket is a place in the queue, and then the right to make one call.
type Ticket struct {
	queue   *Queue
	waiter  *Waiter
	oldest  uint64
	ready   chan struct{}
	granted time.Time // zero unless it holds one of the calls at once
	refusal error
}

// Join puts a turn in the queue. The caller must end the ticket with [Ticket.Release], and may call [Ticket.Report] before.
func (q *Queue) Join(waiter *Waiter) *Ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	if waiter.since.IsZero() {
		waiter.since = time.Now()
	}
	t := &Ticket{queue: q, waiter: waiter, oldest: waiter.Oldest, ready: make(chan struct{})}
	place, _ := slices.BinarySearchFunc(q.waiting, t.oldest, func(other *Ticket, oldest uint64) int { return cmp.Compare(other.oldest, oldest) })
	q.waiting = slices.Insert(q.waiting, place, t)
	q.dispatch()
	return t
}

// Ready is closed once the ticket is granted, or refused.
func (t *Ticket) Ready() <-chan struct{} { return t.ready }

// Refusal says why a ticket that is ready allows no call, and is nil if it does.
func (t *Ticket) Refusal() error { return t.refusal }

// Revoked reports whether a Retry-After has come since the ticket was granted.
func (t *Ticket) Revoked() bool {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	return !t.granted.IsZero() && time.Now().Before(t.queue.pace.pausedUntil)
}

// Evidence is what the other turns' calls say about whose fault an error is.
type Evidence struct {
	// OthersServed says that the model has served another turn since this one's last error.
	OthersServed bool
	// OthersFail says that it has also failed over a third of the others' calls in that time.
	OthersFail bool
	// OwnLimit says that a rate limit keeps refusing this turn alone. The queue then leaves any Retry-After to the turn.
	OwnLimit bool
	// Unserved is how long the model has served nobody, while this turn has waited.
	Unserved time.Duration
}

// Report takes the result of the ticket's call.
func (t *Ticket) Report(result Result) Evidence {
	q, waiter := t.queue, t.waiter
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	evidence := waiter.weigh(result, &q.pace)
	if result.Error == "" {
		q.pace.succeed(t.granted, now)
		waiter.firstError, waiter.lastError = time.Time{}, time.Time{}
		return evidence
	}
	if !evidence.OwnLimit {
		q.pace.fail(waiter.Conversation, result, t.granted, now)
	}
	waiter.firstError = cmp.Or(waiter.firstError, now)
	waiter.lastError = now
	waiter.totals = q.pace.totals
	evidence.Unserved = q.pace.unserved(waiter.since, now)
	return evidence
}

// weigh compares a result with what others have met since the waiter's earlier errors.
func (w *Waiter) weigh(result Result, p *pace) Evidence {
	if w.firstError.IsZero() {
		return Evidence{}
	}
	return Evidence{
		OthersServed: p.lastServed.After(w.lastError),
		OthersFail:   2*(p.totals.failed-w.totals.failed) > p.totals.served-w.totals.served,
		OwnLimit:     result.Limited && p.lastServed.After(w.firstError) && p.totals.limited == w.totals.limited,
	}
}

// Unserved is [Evidence.Unserved] as of now.
func (t *Ticket) Unserved() time.Duration {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	return t.queue.pace.unserved(t.waiter.since, time.Now())
}

// Release leaves the queue, or ends the call. It may be called again.
func (t *Ticket) Release() {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if !t.granted.IsZero() {
		t.granted = time.Time{}
		q.free++
	} else if i := slices.Index(q.waiting, t); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	q.dispatch()
}

// dispatch grants what it can, and sets an alarm for the rest.
func (q *Queue) dispatch() {
	now := time.Now()
	for len(q.waiting) > 0 && q.free > 0 && !now.Before(q.pace.next(now)) {
		t := q.takeNext()
		t.granted = now
		q.free--
		q.pace.start(now)
		close(t.ready)
	}
	if q.alarm != nil {
		q.alarm.Stop()
	}
	if len(q.waiting) == 0 {
		return
	}
	q.refuseOverdue(now)
	if wait := q.pace.next(now).Sub(now); wait > 0 {
		q.alarm = time.AfterFunc(min(wait, reviewEvery), func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.dispatch()
		})
	}
}

// takeNext removes the oldest turn. While the endpoint is troubled it prefers one that has not failed, or else the
// one that failed longest ago, so that one bad input cannot keep an outage or a pause going.
func (q *Queue) takeNext() *Ticket {
	next := q.waiting[0]
	if !q.pace.troubled() {
		q.waiting[0] = nil
		q.waiting = q.waiting[1:]
		return next
	}
	next = slices.MinFunc(q.waiting, func(a, b *Ticket) int { return a.waiter.lastError.Compare(b.waiter.lastError) })
	q.waiting = slices.DeleteFunc(q.waiting, func(t *Ticket) bool { return t == next })
	return next
}

// refuseOverdue gives up on the turns that have waited longer than retryFor for a model that serves nobody.
func (q *Queue) refuseOverdue(now time.Time) {
	if now.Sub(q.reviewed) < reviewEvery || q.pace.unserved(time.Time{}, now) <= q.retryFor {
		return
	}
	q.reviewed = now
	refusal := fmt.Errorf("the model has served nobody for %v: %s", q.retryFor, q.pace.streak.lastError)
	q.waiting = slices.DeleteFunc(q.waiting, func(t *Ticket) bool {
		if q.pace.unserved(t.waiter.since, now) <= q.retryFor {
			return false
		}
		t.refusal = refusal
		close(t.ready)
		return true
	})
}

// Status is how the endpoint stands.
type Status struct {
	// Down says that there is an outage.
	Down bool
	// PausedUntil is the end of a Retry-After that is in force, or zero.
	PausedUntil time.Time
	// Rate is the calls a second that a rate limit has left, or 0 for any.
	Rate      float64
	Waiting   int
	LastError string
}

// Status returns how the endpoint stands now.
func (q *Queue) Status() Status {
	q.mu.Lock()
	defer q.mu.Unlock()
	now, p := time.Now(), &q.pace
	recent := len(q.waiting) > 0 || now.Sub(p.streak.latest) < staleOutage
	status := Status{Down: p.streak.down && recent, Waiting: len(q.waiting), LastError: p.streak.lastError}
	if now.Before(p.pausedUntil) {
		status.PausedUntil = p.pausedUntil
	}
	if p.throttle.active(now) {
		status.Rate = float64(p.throttle.limiter.Limit())
	}
	return status
}
