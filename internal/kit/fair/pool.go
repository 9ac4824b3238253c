package fair

import (
	"context"
	"sync"
)

// Pool lets goroutines wait for a [Scheduler]. It is safe for concurrent use.
type Pool struct {
	mu        sync.Mutex
	scheduler *Scheduler[chan struct{}]
}

// NewPool returns a pool with all of its capacity free.
func NewPool(capacity int) *Pool {
	return &Pool{scheduler: NewScheduler[chan struct{}](capacity)}
}

// Enrol is [Scheduler.Enrol]. Call leave once, when the owner has stopped.
func (p *Pool) Enrol(owner string) (leave func()) {
	p.change(func() { p.scheduler.Enrol(owner) })
	return func() { p.change(func() { p.scheduler.Leave(owner) }) }
}

// Held returns how much of the capacity is granted.
func (p *Pool) Held() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.scheduler.capacity - p.scheduler.free()
}

// Ticket is a place in a pool's queue, and then a part of its capacity.
type Ticket struct {
	pool  *Pool
	entry *Entry[chan struct{}]
}

// Join lets a request wait. The caller must end the ticket with [Ticket.Release].
func (p *Pool) Join(r Request) Ticket {
	t := Ticket{pool: p}
	p.change(func() { t.entry = p.scheduler.Add(r, make(chan struct{})) })
	return t
}

// Acquire waits until a request is granted. It fails, holding nothing, only if ctx ends first.
func (p *Pool) Acquire(ctx context.Context, r Request) (Ticket, error) {
	t := p.Join(r)
	select {
	case <-t.Ready():
		return t, nil
	case <-ctx.Done():
		t.Release()
		return Ticket{}, ctx.Err()
	}
}

// TryAcquire grants a request only if it need not wait.
func (p *Pool) TryAcquire(r Request) (t Ticket, ok bool) {
	t = p.Join(r)
	select {
	case <-t.Ready():
		return t, true
	default:
		t.Release()
		return Ticket{}, false
	}
}

// Ready is closed once the request is granted.
func (t Ticket) Ready() <-chan struct{} { return t.entry.Value }

// Release leaves the queue, or frees what was granted. It may be called again, and on the zero ticket.
func (t Ticket) Release() {
	if t.pool != nil {
		t.pool.change(func() { t.pool.scheduler.Remove(t.entry) })
	}
}

// change applies an edit to the scheduler, and grants whatever that allows.
func (p *Pool) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	for e := p.scheduler.Next(); e != nil; e = p.scheduler.Next() {
		p.scheduler.Grant(e)
		close(e.Value)
	}
}
