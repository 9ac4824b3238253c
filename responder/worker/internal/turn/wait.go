package turn

import (
	"slices"
	"time"
)

// Wait is what, beside the window, decides when a worker next tries for the lease.
type Wait struct {
	NotBefore time.Time // after a refusal of the lease
	Postponed time.Time // until when a delivery waits
	Urgent    bool      // an input has come that waits for no window
}

// With returns the wait after arrivals, which may give the turn something to do before the window is due.
func (w Wait) With(p Policy, arrivals []Arrival) Wait {
	w.Urgent = w.Urgent || slices.ContainsFunc(arrivals, func(a Arrival) bool { return a.Control || p.Speculate || p.Adaptive })
	return w
}

// Until is when to try for the lease, for a window that closes at due.
func (w Wait) Until(due time.Time) time.Time {
	if w.Urgent {
		return w.NotBefore
	}
	return Later(Later(due, w.Postponed), w.NotBefore)
}
