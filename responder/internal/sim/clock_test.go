package sim

import (
	"iter"
	"math"
	"slices"
	"time"
)

// instant is true time since the schedule began. The store's clock shows it, and a worker's may not.
type instant = time.Duration

const never instant = math.MaxInt64

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// clock runs events one at a time, in an order that depends only on when they were planned for.
type clock struct {
	now    instant
	agenda []event // the next is last
}

type event struct {
	at    instant
	owner *worker // if set, the event waits while it is frozen, and dies with it
	do    func()
}

func (c *clock) plan(at instant, owner *worker, do func()) {
	i := len(c.agenda)
	for i > 0 && c.agenda[i-1].at <= at {
		i--
	}
	c.agenda = slices.Insert(c.agenda, i, event{at, owner, do})
}

func (c *clock) after(wait time.Duration, owner *worker, do func()) { c.plan(c.now+wait, owner, do) }

func (c *clock) nextAt() instant {
	if len(c.agenda) == 0 {
		return never
	}
	return c.agenda[len(c.agenda)-1].at
}

func (c *clock) tick() {
	e := c.agenda[len(c.agenda)-1]
	c.agenda, c.now = c.agenda[:len(c.agenda)-1], max(c.now, e.at)
	switch {
	case e.owner == nil:
		e.do()
	case e.owner.dead:
	case e.owner.thaws > c.now:
		c.plan(e.owner.thaws, e.owner, e.do)
	default:
		e.do()
	}
}

// process stands in for a goroutine. It is a coroutine, so that the worker's
// code reads in sequence and still only one thing runs at a time.
type process struct {
	clock  *clock
	owner  *worker
	resume func() (struct{}, bool)
	kill   func()
	yield  func(struct{}) bool

	naps      int // tells an alarm for an earlier nap from one for this
	listening bool
	signalled bool
}

type killed struct{}

func spawn(c *clock, owner *worker, run func()) *process {
	p := &process{clock: c, owner: owner}
	p.resume, p.kill = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (killed{}) {
				panic(cause)
			}
		}()
		p.yield = yield
		run()
	})
	p.alarm(c.now)
	return p
}

func (p *process) alarm(at instant) {
	nap := p.naps
	p.clock.plan(at, p.owner, func() {
		if p.naps == nap {
			p.naps++
			p.resume()
		}
	})
}

func (p *process) suspend(until instant) {
	if until != never {
		p.alarm(until)
	}
	if !p.yield(struct{}{}) {
		panic(killed{})
	}
}

func (p *process) sleep(d time.Duration) {
	// Most sleeps end before anything else happens, and need no switch.
	if until := p.clock.now + d; until < p.clock.nextAt() && until < giveUpAt {
		p.clock.now = until
	} else {
		p.suspend(until)
	}
}

// listen returns at until, or at a signal, which may have come before it.
func (p *process) listen(until instant) {
	if !p.signalled {
		p.listening = true
		p.suspend(until)
	}
	p.listening, p.signalled = false, false
}

func (p *process) signal() {
	if p.listening && !p.signalled {
		p.alarm(p.clock.now)
	}
	p.signalled = true
}
