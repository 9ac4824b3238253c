package pace

import (
	"math"
	"slices"
	"time"
)

const (
	// slowestRate, in calls a second, keeps a run of refusals from stopping calls for long.
	slowestRate = 0.5
	// firstRate is the least that a first refusal leaves, since it may be a stray one in a quiet hour.
	firstRate = 8
	// round is how long refusals count as one. Many limits are counted by the second.
	round = time.Second
	// memory is how far back calls are counted, to learn the rate that the endpoint takes.
	memory = 4 * time.Second
	// strayShare is how many calls may be taken for each refusal that is put down to chance, and leaves the rate as it is.
	strayShare = 12
	// forgetAfter is how long a limit is kept to once the endpoint has stopped refusing.
	forgetAfter = 2 * time.Minute
)

// rate is how many calls a second an endpoint is believed to take. The zero value sets no limit.
type rate struct {
	perSecond float64
	// proven is a little under what the endpoint took before its last refusal. The rate returns
	// there quickly, and passes it slowly, since each refusal may cost a pause.
	proven    float64
	halvedAt  time.Time
	roundEnds time.Time
	served    bool        // since it was halved
	taken     []time.Time // when the recent calls began that were not refused
	refused   []time.Time
}

func (r *rate) limits(now time.Time) bool {
	return r.perSecond > 0 && now.Sub(r.roundEnds) < forgetAfter
}

func (r *rate) interval() time.Duration { return time.Duration(float64(time.Second) / r.perSecond) }

func (r *rate) start(now time.Time) {
	r.taken = append(recent(r.taken, now), now)
}

func recent(times []time.Time, now time.Time) []time.Time {
	old, _ := slices.BinarySearchFunc(times, now.Add(-memory), time.Time.Compare)
	return times[old:]
}

// refuse takes the refusal of a call. No call follows before resume.
func (r *rate) refuse(began, now, resume time.Time) {
	if i, found := slices.BinarySearchFunc(r.taken, began, time.Time.Compare); found {
		r.taken = slices.Delete(r.taken, i, i+1)
	}
	if began.Before(r.roundEnds) {
		return
	}
	r.refused = append(recent(r.refused, now), now)
	if stray := len(r.refused) < max(2, len(r.taken)/strayShare); stray && !resume.After(now) {
		return
	}
	took := float64(len(r.taken)) / memory.Seconds()
	next := r.perSecond / 2
	switch {
	case !r.limits(now):
		next, r.proven = max(took/2, firstRate), math.Inf(1)
	case r.served:
		r.proven = 0.95 * min(r.perSecond, max(took, 0.7*r.perSecond)) // A lull may have kept the count low.
		if resume.Sub(now) >= round {
			next = r.proven // The pause has slowed it enough.
		}
	}
	r.perSecond = max(next, slowestRate)
	r.halvedAt, r.roundEnds, r.served, r.refused = resume, now.Add(round), false, nil
}

// succeed raises the rate. Up to what is proven, it doubles in under a second.
// Beyond that it creeps at first, and gathers speed the longer nothing is refused.
func (r *rate) succeed(now time.Time) {
	if !r.limits(now) {
		return
	}
	r.served = true
	if r.perSecond < r.proven {
		r.perSecond = min(r.perSecond+1, r.proven)
		return
	}
	calm := now.Sub(r.halvedAt).Seconds()
	r.perSecond += min(1, 0.0001*calm*calm+1/(r.perSecond*r.perSecond))
}
