package pace

import (
	"cmp"
	"fmt"
	"time"

	"github.com/turngate/turngate/internal/kit/fair"
)

// reviewEvery is how often the turns that wait are checked for having waited too long.
const reviewEvery = 250 * time.Millisecond

// staleOutage is how long an outage is still reported once no turn is trying the model.
const staleOutage = 10 * time.Second

// Queue lets one bot's turns call its model in order, as the pace and the slots allow. It is safe for concurrent use.
type Queue struct {
	Bot
	slots    *Slots // Its lock guards the rest.
	endpoint *endpoint
	owner    string

	pace     pace // from this bot's calls alone
	waiting  map[*Ticket]struct{}
	failed   map[*Ticket]struct{} // those of them whose last call failed
	held     bool                 // The scheduler has been told to grant it nothing.
	troubled bool                 // The failed tickets are ranked last.
	reviewed time.Time
}

// Waiter is a turn that wants the model. It keeps its place from one ticket to the next.
type Waiter struct {
	Conversation string
	Class        fair.Class
	// Oldest is a sequence of the log, which is its place among the turns of its class.
	Oldest uint64

	since                 time.Time // when it first joined
	firstError, lastError time.Time
	totals                totals // the pace's, as of the last error
}

// Ticket is a place in the queue, and then the right to make one call.
type Ticket struct {
	queue   *Queue
	waiter  *Waiter
	class   fair.Class
	oldest  uint64
	entry   *fair.Entry[*Ticket]
	ready   chan struct{}
	granted time.Time // zero unless it holds one of the calls at once
	refusal error
}

// Join puts a turn in the queue. The caller must end the ticket with [Ticket.Release], and may call [Ticket.Report] before.
func (q *Queue) Join(waiter *Waiter) *Ticket {
	q.slots.mu.Lock()
	defer q.slots.mu.Unlock()
	if waiter.since.IsZero() {
		waiter.since = time.Now()
	}
	t := &Ticket{queue: q, waiter: waiter, class: waiter.Class, oldest: waiter.Oldest, ready: make(chan struct{})}
	q.waiting[t] = struct{}{}
	if !waiter.lastError.IsZero() {
		q.failed[t] = struct{}{}
	}
	q.schedule(t)
	q.slots.dispatch(q.endpoint)
	return t
}

// schedule gives a ticket its place. While the model is troubled, turns that have not failed go first, and then
// the one that failed longest ago, so that one bad input cannot keep an outage or a pause going.
func (q *Queue) schedule(t *Ticket) {
	const last = 1 << 63
	rank := t.oldest
	if q.troubled && !t.waiter.lastError.IsZero() {
		rank = last | uint64(t.waiter.lastError.UnixNano())
	}
	t.entry = q.slots.scheduler.Add(fair.Request{Owner: q.owner, Class: t.class, Rank: rank}, t)
}

// Ready is closed once the ticket is granted, or refused.
func (t *Ticket) Ready() <-chan struct{} { return t.ready }

// Refusal says why a ticket that is ready allows no call, and is nil if it does.
func (t *Ticket) Refusal() error { return t.refusal }

// Revoked reports whether a Retry-After has come since the ticket was granted.
func (t *Ticket) Revoked() bool {
	t.queue.slots.mu.Lock()
	defer t.queue.slots.mu.Unlock()
	return !t.granted.IsZero() && time.Now().Before(t.queue.pausedUntil())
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
	q.slots.mu.Lock()
	defer q.slots.mu.Unlock()
	now := time.Now()
	evidence := waiter.weigh(result, &q.pace)
	if result.Error == "" {
		q.pace.succeed(t.granted, now)
		q.endpoint.pace.succeed(t.granted, now)
		waiter.firstError, waiter.lastError = time.Time{}, time.Time{}
		return evidence
	}
	if !evidence.OwnLimit {
		q.fail(t, result, now)
	}
	waiter.firstError = cmp.Or(waiter.firstError, now)
	waiter.lastError = now
	waiter.totals = q.pace.totals
	evidence.Unserved = q.unserved(waiter.since, now)
	return evidence
}

// fail takes a call that was not served. An error counts only against its own bot, whose settings or prompts may be the
// cause. A rate limit holds for all bots of the endpoint, unless another has been served while this one kept failing.
func (q *Queue) fail(t *Ticket, result Result, now time.Time) {
	shared := &q.endpoint.pace
	if began := q.pace.streak.began; !began.IsZero() && shared.lastServed.After(began) {
		q.pace.slowDown(result, t.granted, now)
	} else if result.slowsDown() {
		shared.slowDown(result, t.granted, now)
		shared.unserve(result, now)
	}
	q.pace.fail(t.waiter.Conversation, result, now)
	q.slots.review(q.endpoint, now)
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
	t.queue.slots.mu.Lock()
	defer t.queue.slots.mu.Unlock()
	return t.queue.unserved(t.waiter.since, time.Now())
}

// Release leaves the queue, or ends the call. It may be called again.
func (t *Ticket) Release() {
	q := t.queue
	q.slots.mu.Lock()
	defer q.slots.mu.Unlock()
	t.granted = time.Time{}
	q.remove(t)
	q.slots.dispatch(q.endpoint)
}

func (q *Queue) remove(t *Ticket) {
	q.slots.scheduler.Remove(t.entry)
	delete(q.waiting, t)
	delete(q.failed, t)
}

func (q *Queue) grant(t *Ticket, now time.Time) {
	q.slots.scheduler.Grant(t.entry)
	delete(q.waiting, t)
	delete(q.failed, t)
	t.granted = now
	q.pace.start(now)
	q.endpoint.pace.start(now)
	close(t.ready)
}

func (q *Queue) pausedUntil() time.Time {
	return later(q.pace.pausedUntil, q.endpoint.pace.pausedUntil)
}

func (q *Queue) unserved(since, now time.Time) time.Duration {
	return max(q.pace.unserved(since, now), q.endpoint.pace.unserved(since, now))
}

func (q *Queue) lastError() string {
	return cmp.Or(q.pace.streak.lastError, q.endpoint.pace.streak.lastError)
}

// review tells the scheduler what the pace allows now, and returns how long the next call must wait.
func (q *Queue) review(now time.Time) time.Duration {
	wait := later(q.pace.next(now), q.endpoint.pace.next(now)).Sub(now)
	if held := wait > 0; held != q.held {
		q.held = held
		most := q.Concurrency
		if held {
			most = 0
		}
		q.slots.scheduler.Limit(q.owner, most)
	}
	if troubled := q.pace.troubled() || q.endpoint.pace.troubled(); troubled != q.troubled {
		q.troubled = troubled
		for t := range q.failed {
			q.slots.scheduler.Remove(t.entry)
			q.schedule(t)
		}
	}
	return wait
}

// refuseOverdue gives up on the turns that have waited longer than RetryFor for a model that serves nobody.
func (q *Queue) refuseOverdue(now time.Time) {
	if now.Sub(q.reviewed) < reviewEvery || q.unserved(time.Time{}, now) <= q.RetryFor {
		return
	}
	q.reviewed = now
	refusal := fmt.Errorf("the model has served nobody for %v: %s", q.RetryFor, q.lastError())
	for t := range q.waiting {
		if q.unserved(t.waiter.since, now) > q.RetryFor {
			q.remove(t)
			t.refusal = refusal
			close(t.ready)
		}
	}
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
	q.slots.mu.Lock()
	defer q.slots.mu.Unlock()
	now, p := time.Now(), &q.pace
	recent := len(q.waiting) > 0 || now.Sub(p.streak.latest) < staleOutage
	status := Status{Down: p.streak.down && recent, Waiting: len(q.waiting), LastError: q.lastError()}
	if until := q.pausedUntil(); now.Before(until) {
		status.PausedUntil = until
	}
	for _, t := range []*throttle{&p.throttle, &q.endpoint.pace.throttle} {
		if t.active(now) {
			rate := float64(t.limiter.Limit())
			status.Rate = min(rate, cmp.Or(status.Rate, rate))
		}
	}
	return status
}
