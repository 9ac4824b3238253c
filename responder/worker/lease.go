package worker

import (
	"context"
	"sync"
	"time"

	"github.com/turngate/turngate/kv"
)

// lease is this worker's hold on a conversation. It renews itself until it is
// released or lost. It only spares the model a second call: the commit is what
// keeps a second reply out.
type lease struct {
	w    *worker
	lost chan struct{}

	mu       sync.Mutex // held through a write, which a Cell needs
	cell     cell[kv.Lease]
	renewal  *time.Timer
	released bool

	expiryMu sync.Mutex
	expiry   time.Time // by this machine's monotonic clock
}

// takeLease returns a lease, or else when the other holder's expires.
func takeLease(ctx context.Context, w *worker, key cell[kv.Lease]) (*lease, time.Time, error) {
	l := &lease{w: w, cell: key, lost: make(chan struct{})}
	l.mu.Lock()
	defer l.mu.Unlock()
	value, err := l.extend(ctx)
	if err != nil || value.Holder != w.id {
		return nil, value.Expires, err
	}
	l.renewal = time.AfterFunc(w.pulse(), func() { l.renew(ctx) })
	return l, time.Time{}, nil
}

func (l *lease) extend(ctx context.Context) (kv.Lease, error) {
	asked := time.Now()
	var previous string
	value, err := l.cell.Change(ctx, func(current kv.Lease) (kv.Lease, bool) {
		previous = current.Holder
		return current.Take(l.w.id, l.w.Store.Now(), l.w.LeaseTTL)
	})
	if err == nil && value.Holder == l.w.id {
		if previous != "" && previous != l.w.id {
			l.w.Metrics.Takeovers.Inc()
		}
		l.expiryMu.Lock()
		defer l.expiryMu.Unlock()
		l.expiry = asked.Add(l.w.LeaseTTL)
	}
	return value, err
}

func (l *lease) renew(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.released {
		return
	}
	// A lease that has expired is not taken back: another worker may have come and gone.
	ctx, cancel := context.WithDeadline(ctx, l.deadline())
	defer cancel()
	value, err := l.extend(ctx)
	if err == nil && value.Holder != l.w.id || !l.valid() {
		close(l.lost)
		return
	}
	l.renewal.Reset(l.w.pulse())
}

func (l *lease) deadline() time.Time {
	l.expiryMu.Lock()
	defer l.expiryMu.Unlock()
	return l.expiry
}

// valid reads the clock too, because a worker that was frozen has not yet tried to renew.
func (l *lease) valid() bool { return !closed(l.lost) && time.Now().Before(l.deadline()) }

// release may fail, and the lease then expires instead.
func (l *lease) release(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.released = true
	l.renewal.Stop()
	_, _ = l.cell.Change(context.WithoutCancel(ctx), func(current kv.Lease) (kv.Lease, bool) {
		return current.Release(l.w.id, l.w.Store.Now())
	})
}
