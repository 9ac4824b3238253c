package pace

import (
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
)

// probeBackoff spaces the calls during an outage. A probe that hangs holds the next one up for the longest of them.
var probeBackoff = backoff.Curve{First: 200 * time.Millisecond, Longest: 2 * time.Second}

// lateStart is how far behind its time a call may start without delaying the
// next, so that the lateness of timers does not add up to a lower rate.
const lateStart = 10 * time.Millisecond

// Result is how a call ended, as far as that says something about the endpoint.
type Result struct {
	Conversation string
	Began        time.Time
	// Error is empty if the endpoint served the call, even with a refusal of that one prompt.
	Error      string
	Limited    bool
	RetryAfter time.Duration
}

// pace is what a worker knows of its endpoint. It is pure.
type pace struct {
	rate        rate
	nextStart   time.Time // by the rate
	nextProbe   time.Time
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
}

// next is the earliest time for another call.
func (p *pace) next() time.Time {
	next := later(p.nextStart, p.pausedUntil)
	if p.streak.down {
		return later(next, p.nextProbe)
	}
	return next
}

func (p *pace) start(now time.Time) {
	p.rate.start(now)
	if p.rate.limits(now) {
		p.nextStart = later(p.nextStart, now.Add(-lateStart)).Add(p.rate.interval())
	}
	if p.streak.down {
		p.streak.probes++
		p.nextProbe = now.Add(probeBackoff.Longest)
	}
}

func (p *pace) end(result Result, now time.Time) {
	if result.Error == "" {
		p.lastServed, p.streak = later(p.lastServed, result.Began), streak{}
		p.rate.succeed(now)
		p.totals.served++
		return
	}
	if result.RetryAfter > 0 {
		p.pausedUntil = later(p.pausedUntil, now.Add(min(result.RetryAfter, limits.ModelPause)))
	}
	if result.Limited {
		p.totals.limited++
	} else {
		p.totals.failed++
	}
	s := &p.streak
	if s.began.IsZero() {
		s.began = now
	}
	s.latest, s.lastError = now, result.Error
	switch {
	case result.Limited:
		p.rate.refuse(result.Began, now, later(now, p.pausedUntil))
	case s.firstVictim == "":
		s.firstVictim = result.Conversation
	case s.firstVictim != result.Conversation:
		s.down = true
	}
	p.nextProbe = now.Add(probeBackoff.Seeded(s.probes+1, uint64(now.UnixNano())))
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

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
