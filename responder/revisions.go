package responder

import (
	"time"

	"github.com/turngate/turngate/kv"
)

// revisions are those at which a conversation left its keys. Remembering them saves its next turn
// a refused write and a read in each bucket. A spent timer and a released lease are as good as none.
type revisions struct {
	counted               kv.Counter
	counter, timer, lease uint64
}

func (c *conversation) recallRevisions() {
	c.w.revisions.Change(string(c.key), time.Now(), func(known *revisions) {
		c.counter.Assume(known.counted, known.counter)
		c.timer.Assume(kv.Timer{}, known.timer)
		c.leaseCell.Assume(kv.Lease{}, known.lease)
	})
}

func (c *conversation) rememberRevisions() {
	latest := revisions{counted: c.counter.Value(), counter: c.counter.Revision()}
	if c.timer.Value().Version <= latest.counted.Through {
		latest.timer = c.timer.Revision()
	}
	if c.leaseCell.Value().Holder == "" {
		latest.lease = c.leaseCell.Revision()
	}
	c.w.revisions.Change(string(c.key), time.Now(), func(known *revisions) { *known = latest })
}
