package responder

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder/internal/turn"
)

// keepCounting keeps the counters of busy conversations current. One that waits for a model
// slot, a draft or a receiver counts nothing itself, and MAX_PENDING goes by the counter.
func (w *worker) keepCounting(ctx context.Context) {
	ticker := time.NewTicker(w.pulse())
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			for _, held := range w.inbox.all() {
				w.tally(ctx, held)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (w *worker) tally(ctx context.Context, held *mailbox) {
	arrivals := held.after(held.counted.Load())
	if len(arrivals) == 0 || w.Store.Now().Sub(arrivals[0].At) < 2*gatherFor {
		return
	}
	counted, err := w.Store.Buckets().Counter(string(held.key)).Change(ctx, func(counter kv.Counter) (kv.Counter, bool) {
		return turn.Advance(counter, arrivals), counter.Version < arrivals[len(arrivals)-1].Seq
	})
	if err == nil {
		held.counted.Store(counted.Version)
	}
}

func (b *inbox) all() []*mailbox {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Values(b.mailboxes))
}
