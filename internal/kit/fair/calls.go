package fair

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
)

// hangingAfter is the least time that a call lasts before it counts as hanging.
const hangingAfter = 400 * time.Millisecond

// Calls is a pool of slots for the calls to one service. A call that hangs moves to a much larger pool and
// frees its slot, so that a service which hangs for some callers still gets the calls of the others.
type Calls struct {
	*Pool
	hanging *Pool
	usual   atomic.Int64 // how long the last call that succeeded took
}

// NewCalls returns so many slots. The pool for calls that hang may be shared with other services.
func NewCalls(slots int, hanging *Pool) *Calls {
	return &Calls{Pool: NewPool(slots), hanging: hanging}
}

// Run makes a call in a slot that has been granted, and that the caller must still release.
// The request is what the call asks of the larger pool if it hangs.
func (c *Calls) Run(slot Ticket, ifHanging Request, call func() error) error {
	underWay, end := context.WithCancel(context.Background())
	defer end()
	began := time.Now()
	defer time.AfterFunc(hangingAfter, func() { c.moveOnceHanging(underWay, slot, ifHanging, began) }).Stop()
	err := call()
	if err == nil {
		c.usual.Store(int64(time.Since(began)))
	}
	return err
}

// moveOnceHanging trades a call's slot for a place in the larger pool, for as long as it is under way.
// The calls to a service that is slow for everyone keep their slots, since more at once would only make it slower.
func (c *Calls) moveOnceHanging(underWay context.Context, slot Ticket, r Request, began time.Time) {
	for time.Since(began) < 2*time.Duration(c.usual.Load()) {
		if !backoff.Wait(underWay, hangingAfter) {
			return
		}
	}
	if place, err := c.hanging.Acquire(underWay, r); err == nil {
		context.AfterFunc(underWay, place.Release)
		slot.Release()
	}
}
