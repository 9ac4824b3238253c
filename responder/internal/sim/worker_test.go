package sim

import (
	"slices"
	"strconv"
	"time"

	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder/internal/turn"
)

const drainTimeout = 2 * time.Second

// worker is one run of a process. A restart is another worker.
type worker struct {
	*world
	id            string
	skew          time.Duration
	thaws         instant
	dead          bool
	draining      bool
	expired       bool // the time to drain has run out
	conversations []*conversation
}

func (w *world) hire() *worker {
	w.hired++
	return &worker{world: w, id: "w" + strconv.Itoa(w.hired)}
}

func (w *world) replace(old *worker) {
	old.die()
	w.workers[slices.Index(w.workers, old)] = w.hire()
}

func (w *worker) time() time.Time { return epoch.Add(w.now + w.skew) }

// when is the instant at which this worker's clock will show t.
func (w *worker) when(t time.Time) instant { return max(w.now, t.Sub(epoch)-w.skew) }

func (w *worker) running() bool { return !w.dead && w.thaws <= w.now }

func (w *worker) die() {
	w.dead = true
	for _, c := range w.conversations {
		c.kill()
	}
}

func (w *worker) drain() {
	if w.draining {
		return
	}
	w.draining = true
	w.signalAll()
	w.after(drainTimeout, w, func() {
		w.expired = true
		w.signalAll()
		w.after(pulse, w, func() { w.replace(w) })
	})
}

func (w *worker) signalAll() {
	for _, c := range w.conversations {
		c.signal()
	}
}

func (w *worker) find(chat *chat) *conversation {
	for _, c := range w.conversations {
		if c.chat == chat {
			return c
		}
	}
	return nil
}

func (w *worker) holds(in *input) bool {
	c := w.find(in.chat)
	return c != nil && slices.Contains(c.held, in)
}

func (w *worker) accept(in *input) {
	if w.draining {
		w.consumer.deliverAfter(in, pulse)
		return
	}
	c := w.find(in.chat)
	if c == nil {
		c = &conversation{w: w, chat: in.chat}
		c.process = spawn(&w.clock, w, c.run)
		w.conversations = append(w.conversations, c)
	}
	if w.trace != nil {
		c.note("is handed #%d", in.Seq)
	}
	if i := c.heldThrough(in.Seq); i == 0 || c.held[i-1] != in {
		c.held = slices.Insert(c.held, i, in)
	}
	c.signal()
	w.after(w.upTo(pulse), w, c.tally)
}

// tally follows responder's tally.go, which writes whatever the conversation is doing.
func (c *conversation) tally() {
	arrivals := c.arrivalsAfter(c.announced)
	if len(arrivals) == 0 {
		return
	}
	c.w.after(c.w.upTo(longestHop), c.w, func() {
		c.w.reach("counter", "tallied")
		_, _ = c.chat.counter.change(c.w.world, c.w.id, func(counter kv.Counter) (kv.Counter, bool) {
			return turn.Advance(counter, arrivals), counter.Version < arrivals[len(arrivals)-1].Seq
		})
	})
}

// nudgeOthers tells the other workers that a conversation has news.
func (w *worker) nudgeOthers(chat *chat) {
	for _, other := range w.workers {
		if c := other.find(chat); other != w && c != nil && !w.suffers(lostSignal, other.id) {
			c.nudged = true
			c.signal()
		}
	}
}

// tenure follows responder's lease. Its deadline is by the monotonic clock, which skew does not touch.
type tenure struct {
	c        *conversation
	deadline instant
	over     bool
}

func (t *tenure) valid() bool { return !t.over && t.c.w.now < t.deadline }

func (t *tenure) extend() (kv.Lease, error) {
	w := t.c.w
	lease, err := t.c.chat.lease.change(w.world, w.id, func(l kv.Lease) (kv.Lease, bool) { return l.Take(w.id, w.time(), leaseTTL) })
	if err == nil && lease.Holder == w.id {
		t.deadline = w.now + leaseTTL
	}
	return lease, err
}

func (t *tenure) keep() {
	w := t.c.w
	w.after(pulse, w, func() {
		if t.over {
			return
		}
		if t.valid() {
			if lease, err := t.extend(); err != nil || lease.Holder == w.id {
				t.keep()
				return
			}
		}
		w.reach("lease", "lost")
		t.over = true
		t.c.signal()
	})
}

func (t *tenure) release() {
	w := t.c.w
	t.over = true
	_, _ = change(t.c, &t.c.chat.lease, func(l kv.Lease) (kv.Lease, bool) { return l.Release(w.id, w.time()) })
}
