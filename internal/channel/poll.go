package channel

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/kv"
)

var pollBackoff = backoff.Curve{First: 250 * time.Millisecond, Longest: 30 * time.Second}

// PollerLease is the lease that makes one worker the poller.
type PollerLease struct {
	Cell   *kv.Cell[kv.Lease]
	Worker string
	TTL    time.Duration
	Now    func() time.Time
}

// take takes or renews the lease, and reports whether this worker has it.
func (p PollerLease) take(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, p.TTL/2)
	defer cancel()
	lease, err := p.Cell.Change(ctx, func(current kv.Lease) (kv.Lease, bool) { return current.Take(p.Worker, p.Now(), p.TTL) })
	return err == nil && lease.Holder == p.Worker
}

func (p PollerLease) leave(ctx context.Context) {
	_, _ = p.Cell.Change(context.WithoutCancel(ctx), func(current kv.Lease) (kv.Lease, bool) { return current.Release(p.Worker, p.Now()) })
}

// Poll asks for events whenever this worker has the lease, until ctx ends or the
// service refuses for good. It returns at once for a channel that has a webhook.
func (l *Link) Poll(ctx context.Context, lease PollerLease) {
	poller, ok := l.channel.(Poller)
	if !ok {
		return
	}
	defer lease.leave(ctx)
	for wait := time.Duration(0); sleep(ctx, wait); wait = lease.TTL / 4 {
		if !lease.take(ctx) {
			continue
		}
		if err := l.pollWhileHolding(ctx, poller, lease); err != nil {
			l.logger.Error("stopped polling; mend this, and restart", "error", err)
			l.metrics.PollerStopped.WithLabelValues(l.traits.Name).Set(1)
			return
		}
	}
}

// pollWhileHolding polls until the lease is lost. It stores no offset, since
// the service repeats whatever is unconfirmed and repeats are deduplicated.
func (l *Link) pollWhileHolding(ctx context.Context, poller Poller, lease PollerLease) error {
	var renewing sync.WaitGroup
	defer renewing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	renewing.Go(func() {
		defer cancel()
		for sleep(ctx, lease.TTL/4) {
			if !lease.take(ctx) {
				return
			}
		}
	})
	l.logger.Info("polling for updates")
	var offset int64
	for failures := 0; ; {
		batch, next, err := poller.Poll(ctx, offset)
		if err == nil {
			err = l.store(ctx, batch)
		}
		refusal, ok := errors.AsType[*Refusal](err)
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			offset, failures = next, 0
			continue
		case !ok:
			refusal = &Refusal{}
		case refusal.Permanent:
			return err
		}
		failures++
		l.logger.Warn("polling failed; retrying", "error", err)
		sleep(ctx, max(refusal.Wait, pollBackoff.Delay(failures)))
	}
}
