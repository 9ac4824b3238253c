package pace

import (
	"cmp"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
)

// probeBackoff spaces the calls during an outage. A probe that hangs holds the next one up for the longest of them.
var probeBackoff = backoff.Curve{First: 200 * time.Millisecond, Longest: 2 * time.Second}

// Result is how a call ended, as far as that says something about the endpoint.
type Result struct {
	// Error is empty if the endpoint served the call, even with a refusal of that one prompt.
	Error      string
	Limited    bool
	RetryAfter time.Duration
}

// pace is what is known of an endpoint, from the calls of one bot or of all that use it. It reads no clock.
type pace struct {
	throttle    throttle
	pausedUntil time.Time
	lastServed  time.Time // when the latest call began that was served
	streak      streak
	totals      totals
}

// totals count the calls that were served, that met a rate limit, and that failed otherwise.
type totals struct{ served, limited, failed int }

// streak is the errors since the endpoint last served a call.
type streak struct {
	began, latest time.Time
	lastError     string
	firstVictim   string // the conversation of the first error that was no rate limit
	down          bool
	probes        int
	nextProbe     time.Time
}

// next is the earliest time for another call.
func (p *pace) next(now time.Time) time.Time {
	next := later(p.throttle.next(now), p.pausedUntil)
	if p.streak.down {
		return later(next, p.streak.nextProbe)
	}
	return next
}

// start counts a call that begins.
func (p *pace) start(now time.Time) {
	p.throttle.start(now)
	if p.streak.down {
		p.streak.probes++
		p.streak.nextProbe = now.Add(probeBackoff.Longest)
	}
}

// succeed takes a call that was served.
func (p *pace) succeed(began, now time.Time) {
	p.totals.served++
	p.lastServed = later(p.lastServed, began)
	p.streak = streak{}
	p.throttle.raise(now)
}

// slowsDown reports whether the endpoint has asked for fewer calls.
func (r Result) slowsDown() bool { return r.Limited || r.RetryAfter > 0 }

// slowDown obeys a result's Retry-After and rate limit.
func (p *pace) slowDown(result Result, began, now time.Time) {
	if result.RetryAfter > 0 {
		p.pausedUntil = later(p.pausedUntil, now.Add(min(result.RetryAfter, limits.ModelPause)))
	}
	if result.Limited {
		p.throttle.lower(began, now, p.pausedUntil)
	}
}

// unserve counts a call as not served, whatever the cause.
func (p *pace) unserve(result Result, now time.Time) {
	s := &p.streak
	s.began = cmp.Or(s.began, now)
	s.latest = now
	s.lastError = result.Error
}

// fail takes a conversation's call that was not served, and decides whether there is an outage.
func (p *pace) fail(conversation string, result Result, now time.Time) {
	p.unserve(result, now)
	s := &p.streak
	s.nextProbe = now.Add(probeBackoff.Seeded(s.probes+1, uint64(now.UnixNano())))
	if result.Limited {
		p.totals.limited++
		return
	}
	p.totals.failed++
	s.firstVictim = cmp.Or(s.firstVictim, conversation)
	s.down = s.down || conversation != s.firstVictim
}

// unserved is how long the endpoint is known to have served nobody, counting no time before since.
func (p *pace) unserved(since, now time.Time) time.Duration {
	if p.streak.began.IsZero() {
		return 0
	}
	known := later(p.streak.latest, p.pausedUntil)
	if known.After(now) {
		known = now
	}
	return known.Sub(later(p.streak.began, since))
}

// troubled reports whether the endpoint has yet to serve a call since its last error, or since its last pause.
func (p *pace) troubled() bool {
	return !p.streak.began.IsZero() || p.lastServed.Before(p.pausedUntil)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
