package worker_test

import (
	"context"
	"errors"
	"time"

	"github.com/turngate/turngate/internal/journal/wake"
	"github.com/turngate/turngate/internal/stream"
)

// lostAlarms is a worker that takes the waking over, and so has no alarm in memory.
const lostAlarms fault = "clock that starts anew"

// keepWaking rings two real clocks in turn until ctx ends, as if two workers each thought that they had the lease.
func (w *workerWorld) keepWaking(ctx context.Context) {
	clocks := []wake.Clock{{Log: w.store.Log()}, {Log: w.store.Log()}}
	for {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return
		}
		w.locked(func() {
			clock := &clocks[w.rng.IntN(len(clocks))]
			if w.suffers(lostAlarms, "clock") {
				*clock = wake.Clock{Log: w.store.Log()}
			}
			if _, err := clock.Ring(context.Background(), time.Now()); !errors.Is(err, stream.ErrRefused) {
				w.expectOK(err)
			}
			for _, c := range w.chats {
				w.readBack(c)
			}
		})
	}
}
