package responder

import (
	"time"

	"github.com/turngate/turngate/kv"
)

// bookmark is where a conversation left its buckets, which saves its next turn
// a refused write and a read in each. A spent timer and a released lease are as good as none.
type bookmark struct {
	epoch                 int64
	counted               kv.Counter
	counter, timer, lease uint64
}

func (c *conversation) takeBookmark(epoch int64) {
	c.w.bookmarks.Change(string(c.key), time.Now(), func(b *bookmark) {
		if b.epoch == epoch {
			c.counter.Assume(b.counted, b.counter)
			c.timer.Assume(kv.Timer{}, b.timer)
			c.lease.Assume(kv.Lease{}, b.lease)
		}
	})
}

func (c *conversation) leaveBookmark(epoch int64) {
	b := bookmark{epoch: epoch, counted: c.counter.Value(), counter: c.counter.Revision()}
	if c.timer.Value().Version <= b.counted.Through {
		b.timer = c.timer.Revision()
	}
	if c.lease.Value().Holder == "" {
		b.lease = c.lease.Revision()
	}
	c.w.bookmarks.Change(string(c.key), time.Now(), func(kept *bookmark) { *kept = b })
}
