package pace

import (
	"time"

	"golang.org/x/time/rate"
)

// Rates are in calls a second.
const (
	firstRate   rate.Limit = 8
	slowestRate rate.Limit = 0.5
	// fastStep is what a served call adds to a rate that is below the safe one. It doubles the rate in a second.
	fastStep rate.Limit = 0.7
	// slowStep is what it adds beyond that, where a refusal may cost a pause. It raises the rate by 1% a second.
	slowStep rate.Limit = 0.01
	// safeShare is the share of a refused rate that is taken to be safe.
	safeShare = 0.9

	// A refusal is put down to chance until strayDebt passes mostDebt. Each served call pays off 1, and a refusal adds
	// freeStrayCost while calls go at any rate, and heldStrayCost once the endpoint is known to have a limit.
	mostDebt      = 24
	freeStrayCost = 3
	heldStrayCost = 16

	// round is how long refusals count as one. Many limits are counted by the second.
	round = time.Second
	// forgetAfter is how long a rate is kept to once the endpoint has stopped refusing.
	forgetAfter = 30 * time.Second
)

// throttle holds calls to the rate that the endpoint is believed to take. The zero value holds none back.
type throttle struct {
	limiter   *rate.Limiter
	safe      rate.Limit
	roundEnds time.Time // Calls that began before this cannot lower the rate again.
	served    bool      // A call has been served since the rate was lowered.
	strayDebt int       // how many served calls are still owed for stray refusals
}

// active reports whether calls are held to a rate.
func (t *throttle) active(now time.Time) bool {
	return t.limiter != nil && now.Sub(t.roundEnds) < forgetAfter
}

// next is the earliest time for another call.
func (t *throttle) next(now time.Time) time.Time {
	if !t.active(now) {
		return now
	}
	seconds := (1 - t.limiter.TokensAt(now)) / float64(t.limiter.Limit())
	return now.Add(time.Duration(seconds * float64(time.Second)))
}

// start counts a call that begins.
func (t *throttle) start(now time.Time) {
	if t.active(now) {
		t.limiter.ReserveN(now, 1)
	}
}

// raise takes a call that was served.
func (t *throttle) raise(now time.Time) {
	t.strayDebt = max(t.strayDebt-1, 0)
	if !t.active(now) {
		return
	}
	t.served = true
	current := t.limiter.Limit()
	fast := min(current+fastStep, t.safe)
	t.limiter.SetLimitAt(now, max(fast, current+slowStep))
}

// lower takes a call that met a rate limit.
func (t *throttle) lower(began, now, pausedUntil time.Time) {
	if began.Before(t.roundEnds) {
		return
	}
	paused := pausedUntil.After(now)
	if !paused && t.strayDebt <= mostDebt {
		t.strayDebt += t.strayCost(now)
		return
	}
	if t.active(now) {
		t.cut(now, paused)
	} else {
		t.limiter = rate.NewLimiter(firstRate, 1)
		t.safe = rate.Inf
	}
	t.served = false
	t.roundEnds = later(pausedUntil, now.Add(round))
}

func (t *throttle) strayCost(now time.Time) int {
	if t.active(now) {
		return heldStrayCost
	}
	return freeStrayCost
}

// cut lowers a rate that was refused. If nothing was served at it, it says nothing about the rate that is safe.
func (t *throttle) cut(now time.Time, paused bool) {
	refused := t.limiter.Limit()
	next := refused / 2
	if t.served {
		t.safe = safeShare * refused
	}
	if t.served && paused {
		next = t.safe
	}
	t.limiter.SetLimitAt(now, max(next, slowestRate))
}
