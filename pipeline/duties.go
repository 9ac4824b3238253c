package pipeline

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/journal/wake"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// wakeEvery is how often the alarms are looked at, and so about how late a wake-up can be.
const wakeEvery = time.Second

// doDuties takes this worker's part in the jobs that one worker does for all, until ctx ends.
func (b *bot) doDuties(ctx context.Context) {
	var duties sync.WaitGroup
	defer duties.Wait()
	keep := func(key string, work func(context.Context)) {
		duties.Go(func() { b.store.Duty(key, b.worker.LeaseTTL).Keep(ctx, work) })
	}
	keep(names.Waker, b.wakeUp)
	if b.relay != nil {
		keep(names.Relay, b.relayEvents)
	}
	for _, link := range b.Channels {
		if link.Polls() {
			keep(names.Poller(link.Name()), link.Poll)
		}
	}
	if *b.config.Retention > 0 {
		duties.Go(func() { b.keepPruning(ctx) })
	}
}

// wakeUp starts the wake-ups that are due, until ctx ends.
func (b *bot) wakeUp(ctx context.Context) {
	clock := wake.Clock{Log: b.store.Log()}
	for wait := wakeEvery; backoff.Wait(ctx, wait); {
		more, err := clock.Ring(ctx, b.store.Now())
		if wait = wakeEvery; more {
			wait = 0
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, stream.ErrRefused) {
			b.worker.Logger.Debug("wake-ups must wait", "error", err)
		}
	}
}

// keepPruning applies the retention period now and then. A lease that lasts a round spares the other workers.
func (b *bot) keepPruning(ctx context.Context) {
	retention := *b.config.Retention
	every := min(max(retention/10, time.Second), limits.LeaseTTL)
	duty := b.store.Duty(names.Sweeper, every)
	for wait := min(every, time.Minute); backoff.Wait(ctx, wait); wait = every {
		if !duty.Take(ctx) {
			continue
		}
		cutoff := b.store.Now().Add(-retention)
		if err := errors.Join(b.store.Log().Prune(ctx, cutoff, b.store), b.Gate.Prune(ctx, cutoff)); err != nil && ctx.Err() == nil {
			b.worker.Logger.Warn("a sweep for old entries failed; the next one will try again", "error", err)
		}
	}
}
