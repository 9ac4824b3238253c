package channel

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/backoff"
	"github.com/turngate/turngate/kv"
)

var pollBackoff = backoff.Curve{First: 250 * time.Millisecond, Longest: 30 * time.Second}

// Seat is the lease that makes one worker the poller.
type Seat struct {
	Lease  *kv.Cell[kv.Lease]
	Worker string
	TTL    time.Duration
	Now    func() time.Time
}

// take takes or renews the lease, and reports whether this worker has it.
func (s Seat) take(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, s.TTL/2)
	defer cancel()
	lease, err := s.Lease.Change(ctx, func(current kv.Lease) (kv.Lease, bool) { return current.Take(s.Worker, s.Now(), s.TTL) })
	return err == nil && lease.Holder == s.Worker
}

func (s Seat) leave(ctx context.Context) {
	_, _ = s.Lease.Change(context.WithoutCancel(ctx), func(current kv.Lease) (kv.Lease, bool) { return current.Release(s.Worker, s.Now()) })
}

// Poll asks for events whenever this worker has the seat, until ctx ends or the
// service refuses for good. It returns at once for a channel that has a webhook.
func (l *Link) Poll(ctx context.Context, seat Seat) {
	poller, ok := l.channel.(Poller)
	if !ok {
		return
	}
	defer seat.leave(ctx)
	for wait := time.Duration(0); sleep(ctx, wait); wait = seat.TTL / 4 {
		if !seat.take(ctx) {
			continue
		}
		if err := l.pollWhileSeated(ctx, poller, seat); err != nil {
			l.logger.Error("stopped polling; mend this, and restart", "error", err)
			l.metrics.PollerStopped.WithLabelValues(l.traits.Name).Set(1)
			return
		}
	}
}

// pollWhileSeated needs no stored offset: the service sends again whatever is
// unconfirmed, and what was stored is then a duplicate.
func (l *Link) pollWhileSeated(ctx context.Context, poller Poller, seat Seat) error {
	var renewing sync.WaitGroup
	defer renewing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	renewing.Go(func() {
		defer cancel()
		for sleep(ctx, seat.TTL/4) {
			if !seat.take(ctx) {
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
		case closed(ctx):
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

func closed(ctx context.Context) bool { return ctx.Err() != nil }
