package worker_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/responder/worker"
)

// endlessLog is a log whose reads are slow, and never reach its end.
type endlessLog struct{ worker.EntryLog }

func (l endlessLog) Read(ctx context.Context, key names.Key, from uint64) (journal.Page, error) {
	time.Sleep(200 * time.Millisecond)
	page, err := l.EntryLog.Read(ctx, key, from)
	page.More = true
	return page, err
}

func TestAFloodIsCountedWhileItsLogIsStillBeingRead(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		const says = 30
		world := &workerWorld{t: t}
		world.startNATS()
		options := worker.Options{
			Store: world.store, Metrics: metrics.New(), Logger: slog.New(slog.DiscardHandler), LeaseTTL: simLeaseTTL, Concurrency: 1,
		}
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() {
			testkit.OK(t, worker.RunWrapped(ctx, options, func(p worker.Ports) worker.Ports {
				p.Log = endlessLog{p.Log}
				return p
			}))
		})
		log := world.store.Log()
		for range says {
			_, err := intake.Direct(log).Say(ctx, "ann", journal.Say{Say: chat.Say{Role: chat.Staff, Text: "hello"}})
			testkit.OK(t, err)
			time.Sleep(100 * time.Millisecond)
		}
		time.Sleep(simLeaseTTL)
		if counter, _, err := log.Counter(ctx, "ann"); err != nil || counter.Says != says {
			t.Errorf("the counter has %d of %d says: %v", counter.Says, says, err)
		}
	})
}
