package pipeline

import (
	"context"
	"errors"
	"time"

	"github.com/turngate/turngate/internal/journal/sweep"
	"github.com/turngate/turngate/internal/journal/wake"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/kv"
)

// wakeEvery is how often the alarms are looked at, and so about how late a wake-up can be.
const wakeEvery = time.Second

// drainEvery takes the place of wakeEvery while parked replies go out to a receiver that is back.
const drainEvery = 25 * time.Millisecond

// sweepEvery is the longest time between two sweeps for old entries.
const sweepEvery = 10 * time.Minute

// lead does the jobs that one worker does for all, whenever this one is the leader, until ctx ends.
func (b *bot) lead(ctx context.Context) {
	jobs := kv.Jobs{"wake": b.wakeUp, "retention": b.keepPruning}
	if b.relay != nil {
		jobs["events"] = b.relayEvents
	}
	for _, link := range b.Channels {
		if link.Polls() {
			jobs[link.Name()] = link.Poll
		}
	}
	buckets := kv.Buckets{JetStream: b.store.JetStream(), Namespace: b.store.Namespace()}
	buckets.Lead(ctx, kv.Claimant{ID: names.NewWorker(), TTL: b.worker.LeaseTTL, Now: b.store.Now}, jobs)
}

// wakeUp starts the wake-ups that are due, until ctx ends.
func (b *bot) wakeUp(ctx context.Context) {
	defer b.store.Stir() // If the lease was lost with its bucket, nobody leads until a survey has put that back.
	clock := wake.Clock{Log: b.store.Log()}
	for wait := wakeEvery; backoff.Wait(ctx, wait); {
		resting := b.store.Resting() // If it rests from before the ring, the ring has seen every alarm.
		more, err := clock.Ring(ctx, b.store.Now())
		wait = wakeEvery
		if clock.Draining(b.store.Now()) {
			wait = drainEvery
		}
		if more {
			wait = 0
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, stream.ErrRefused) {
			b.worker.Logger.Debug("wake-ups must wait", "error", err)
		}
		if resting != nil && err == nil && !more {
			select {
			case <-resting:
			case <-time.After(clock.Next().Sub(b.store.Now()) - wakeEvery):
			case <-ctx.Done():
			}
		}
	}
}

// keepPruning now and then applies the retention period, if there is one, and removes the uploads that no message needs.
// It first completes the queue, since retention spares those who are in it.
func (b *bot) keepPruning(ctx context.Context) {
	b.queueEarlierWaits(ctx)
	retention := *b.config.Retention
	every := sweepEvery
	if retention > 0 {
		every = min(max(retention/10, time.Second), sweepEvery)
	}
	uploads := sweep.Sweeper{Log: b.store.Log()}
	for wait := firstSweep(every); backoff.Wait(ctx, wait); wait = every {
		if err := b.prune(ctx, retention, &uploads); err != nil && ctx.Err() == nil {
			b.worker.Logger.Warn("a sweep for old entries failed; the next one will try again", "error", err)
		}
	}
}

// prune is one sweep. Uploads go after their messages, and before the gate would have to read past their pieces.
func (b *bot) prune(ctx context.Context, retention time.Duration, uploads *sweep.Sweeper) error {
	now := b.store.Now()
	if retention <= 0 {
		return uploads.Sweep(ctx, now)
	}
	cutoff := now.Add(-retention)
	return errors.Join(b.store.Log().Prune(ctx, cutoff, b.store.AckFloor()), uploads.Sweep(ctx, now), b.Gate.Prune(ctx, cutoff))
}

// firstSweep is the wait for a leader's first sweep. It is random, or bots that start together would always sweep together.
func firstSweep(every time.Duration) time.Duration {
	return backoff.Curve{First: time.Minute, Longest: every}.Delay(1)
}
