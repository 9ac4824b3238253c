package kv

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Claimant is a worker that takes leases.
type Claimant struct {
	ID string
	// TTL is how long a lease lasts each time that it is taken or renewed.
	TTL time.Duration
	// Now is the clock that all workers agree on.
	Now func() time.Time
}

// LeaseCell is where a lease is stored. [Cell.Change] describes its method.
type LeaseCell interface {
	Change(ctx context.Context, change func(Lease) (Lease, bool)) (Lease, error)
}

// Hold is a worker's hold on a lease. It renews itself until it is released or lost.
type Hold struct {
	claimant Claimant
	lost     chan struct{}
	expiry   atomic.Pointer[time.Time] // by this machine's monotonic clock

	mu       sync.Mutex // held through a write, which a Cell needs
	cell     LeaseCell
	renewal  *time.Timer
	released bool
}

// Take returns a hold on a lease, or nil if another worker has it. It also returns the lease as it was found.
func (c Claimant) Take(ctx context.Context, cell LeaseCell) (*Hold, Lease, error) {
	h := &Hold{claimant: c, cell: cell, lost: make(chan struct{})}
	h.mu.Lock()
	defer h.mu.Unlock()
	found, taken, err := h.extend(ctx)
	if err != nil || !taken {
		return nil, found, err
	}
	h.renewal = time.AfterFunc(h.untilRenewal(), func() { h.renew(ctx) })
	return h, found, nil
}

func (h *Hold) extend(ctx context.Context) (found Lease, taken bool, err error) {
	c := h.claimant
	expiry := time.Now().Add(c.TTL)
	_, err = h.cell.Change(ctx, func(current Lease) (Lease, bool) {
		now := c.Now()
		found = current
		taken = current.Holder == c.ID || current.isFree(now)
		return Lease{Holder: c.ID, Expires: now.Add(c.TTL)}, taken
	})
	if err == nil && taken {
		h.expiry.Store(&expiry)
	}
	return found, taken, err
}

// untilRenewal leaves time for two renewals to fail.
func (h *Hold) untilRenewal() time.Duration {
	return min(h.claimant.TTL/4, time.Until(*h.expiry.Load()))
}

func (h *Hold) renew(ctx context.Context) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released {
		return
	}
	// A lease that has expired is not taken back: another worker may have come and gone.
	ctx, cancel := context.WithDeadline(ctx, *h.expiry.Load())
	defer cancel()
	_, taken, err := h.extend(ctx)
	if err == nil && !taken || !h.Valid() {
		close(h.lost)
		return
	}
	h.renewal.Reset(h.untilRenewal())
}

// Lost is closed once the lease has expired, or another worker has it.
func (h *Hold) Lost() <-chan struct{} { return h.lost }

// Valid reports whether the lease is still held. It reads the clock too, because a worker that was frozen has not yet tried to renew.
func (h *Hold) Valid() bool {
	select {
	case <-h.lost:
		return false
	default:
		return time.Now().Before(*h.expiry.Load())
	}
}

// Release leaves the lease to the next worker, even if ctx has ended. It may fail, and the lease then expires instead.
func (h *Hold) Release(ctx context.Context) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.released = true
	h.renewal.Stop()
	_, _ = h.cell.Change(context.WithoutCancel(ctx), func(current Lease) (Lease, bool) {
		return Lease{Expires: h.claimant.Now()}, current.Holder == h.claimant.ID
	})
}
