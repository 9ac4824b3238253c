package pace

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/kit/fair"
)

// Slots shares a process's model calls between its bots. It is safe for concurrent use.
type Slots struct {
	mu        sync.Mutex
	scheduler *fair.Scheduler[*Ticket]
	endpoints map[string]*endpoint
	opened    int // queues, ever
}

// NewSlots allows so many calls at once.
func NewSlots(concurrency int) *Slots {
	return &Slots{scheduler: fair.NewScheduler[*Ticket](concurrency), endpoints: map[string]*endpoint{}}
}

// Bot is what a queue needs to know of its bot.
type Bot struct {
	// Endpoint is the same for bots that call one server with one key. It is empty for a model that is the bot's own.
	Endpoint string
	// Concurrency is the most calls that it makes at once.
	Concurrency int
	// RetryFor is how long a turn waits for a model that serves nobody.
	RetryFor time.Duration
}

// endpoint is a server and a key, with the bots that use them.
type endpoint struct {
	pace   pace // It knows of rate limits and pauses, and never of an outage.
	queues []*Queue
	alarm  *time.Timer
}

// Open returns a bot's queue. The caller must end it with [Queue.Close].
func (s *Slots) Open(bot Bot) *Queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.endpoints[bot.Endpoint]
	if e == nil {
		e = &endpoint{}
	}
	if bot.Endpoint != "" {
		s.endpoints[bot.Endpoint] = e
	}
	s.opened++
	q := &Queue{Bot: bot, slots: s, endpoint: e, owner: strconv.Itoa(s.opened), waiting: map[*Ticket]struct{}{}, failed: map[*Ticket]struct{}{}}
	e.queues = append(e.queues, q)
	s.scheduler.Enrol(q.owner)
	s.scheduler.Limit(q.owner, bot.Concurrency)
	return q
}

// Close ends a queue whose tickets have all been released. An endpoint's pace is forgotten with its last queue.
func (q *Queue) Close() {
	s, e := q.slots, q.endpoint
	s.mu.Lock()
	defer s.mu.Unlock()
	e.queues = slices.DeleteFunc(e.queues, func(other *Queue) bool { return other == q })
	if len(e.queues) == 0 {
		delete(s.endpoints, q.Endpoint)
	}
	s.scheduler.Leave(q.owner)
	s.dispatch(e)
}

// dispatch grants what it can after a change at an endpoint. A slot that has come free may go to a bot of another one.
func (s *Slots) dispatch(changed *endpoint) {
	now := time.Now()
	s.review(changed, now)
	s.grant(now)
	for _, q := range changed.queues {
		q.refuseOverdue(now)
	}
}

func (s *Slots) grant(now time.Time) {
	for next := s.scheduler.Next(); next != nil; next = s.scheduler.Next() {
		q := next.Value.queue
		q.grant(next.Value, now)
		s.review(q.endpoint, now)
	}
}

// review holds back those of an endpoint's queues that must wait, so that they take no slot, and sets an alarm for them.
func (s *Slots) review(e *endpoint, now time.Time) {
	if e.alarm != nil {
		e.alarm.Stop()
		e.alarm = nil
	}
	soonest, held := reviewEvery, false
	for _, q := range e.queues {
		if len(q.waiting) == 0 {
			continue
		}
		if wait := q.review(now); wait > 0 {
			soonest, held = min(soonest, wait), true
		}
	}
	if held {
		e.alarm = time.AfterFunc(soonest, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.dispatch(e)
		})
	}
}
