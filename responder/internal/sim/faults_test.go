package sim

import (
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/kv"
)

type fault string

const (
	crash      fault = "crash"
	freeze     fault = "freeze"
	shutdown   fault = "shutdown"
	skew       fault = "clock skew"
	wipe       fault = "wiped buckets"
	sweep      fault = "retention"
	interject  fault = "input between two operations"
	staleRead  fault = "stale read"
	shortPage  fault = "short page"
	lostWrite  fault = "write failed"
	lostAck    fault = "write stored, but seen as failed"
	lateWrite  fault = "write seen as failed, and arriving later"
	lostSignal fault = "lost ack, nudge or progress report"
	modelError fault = "model error"
	sendError  fault = "receiver error"
)

// mishaps strike a whole worker or the store. The other faults spoil one operation.
var (
	mishaps  = []fault{crash, freeze, shutdown, skew, wipe, sweep, interject}
	spoilers = []fault{staleRead, shortPage, lostWrite, lostAck, lateWrite, lostSignal, modelError, sendError}
)

// planFaults turns on only some faults, because a schedule with all of them gets too little done to go deep.
func (w *world) planFaults(until instant) {
	w.odds = map[fault]float64{}
	for _, f := range spoilers {
		if w.chance(0.5) {
			w.odds[f] = pick(w, 0.05, 0.2)
		}
	}
	w.odds[modelError] *= 2
	w.odds[sendError] *= 2
	for _, f := range mishaps {
		if w.chance(0.5) {
			w.mishaps = append(w.mishaps, f)
		}
	}
	for range 3 {
		w.plan(w.upTo(until), nil, func() { w.strike(pick(w, w.workers...), pick(w, w.chats...)) })
	}
	w.plan(until, nil, w.heal)
}

func (w *world) heal() {
	w.odds, w.mishaps = nil, nil
	for _, worker := range w.workers {
		worker.skew = 0
	}
	if w.trace != nil {
		w.note("fault", "none from here on")
	}
}

// suffers decides whether a fault spoils the operation at hand.
func (w *world) suffers(f fault, victim string) bool {
	if !w.chance(w.odds[f]) {
		return false
	}
	w.record(f, victim)
	return true
}

func (w *world) record(f fault, victim string) {
	if w.reach("fault", string(f)); w.trace != nil {
		w.note("fault", "%s: %s", f, victim)
	}
}

// tempt aims mishaps at the gaps between a worker's operations, which a random time would seldom hit.
func (w *world) tempt(victim *worker, c *chat) {
	if len(w.mishaps) > 0 && w.chance(0.04) {
		w.after(0, nil, func() { w.strike(victim, c) })
	}
}

func (w *world) strike(victim *worker, c *chat) {
	if len(w.mishaps) == 0 || victim.dead {
		return
	}
	f := pick(w, w.mishaps...)
	if slices.Contains([]fault{wipe, sweep, interject}, f) {
		w.record(f, string(c.key))
	} else {
		w.record(f, victim.id)
	}
	switch f {
	case crash:
		w.replace(victim)
	case freeze:
		victim.thaws = max(victim.thaws, w.now+w.upTo(pick(w, time.Second, 4*leaseTTL)))
		// What it was about to write does most harm if more has just gone wrong.
		w.plan(victim.thaws-time.Millisecond, nil, func() { w.strike(victim, c) })
	case shutdown:
		victim.drain()
	case skew:
		victim.skew = w.upTo(4*leaseTTL) - 2*leaseTTL
	case wipe:
		c.wipeBuckets()
	case sweep:
		c.sweep()
	case interject:
		c.act()
	}
}

func (c *chat) wipeBuckets() {
	all := c.chance(0.5)
	if all || c.chance(0.5) {
		c.counter = cell[kv.Counter]{}
	}
	if all || c.chance(0.5) {
		c.timer = cell[kv.Timer]{}
	}
	if all || c.chance(0.5) {
		c.lease = cell[kv.Lease]{}
	}
}

// sweep is retention: it removes what some finished outcome has dealt with.
func (c *chat) sweep() {
	finished := max(c.consumer.floor(), c.counter.value.Through)
	for _, entry := range slices.Backward(c.log) {
		if o, ok := entry.Body.(journal.Outcome); ok && o.Through <= finished && c.chance(0.8) {
			c.removeThrough(o.Through)
			return
		}
	}
}
