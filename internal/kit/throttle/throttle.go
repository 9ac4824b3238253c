// Package throttle holds each of many keys, such as conversations, to a rate of its own.
package throttle

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/kit/recent"
)

// Keyed has a token bucket for each key that is in use. It is safe for concurrent use.
type Keyed struct {
	burst    int
	limitOf  func(key string) rate.Limit
	limiters recent.Map[*rate.Limiter]
}

// New returns buckets that hold burst tokens each. One that has been idle for refill must be full again, since it is then forgotten.
func New(refill time.Duration, burst int, limitOf func(key string) rate.Limit) *Keyed {
	return &Keyed{burst: burst, limitOf: limitOf, limiters: recent.Map[*rate.Limiter]{Keep: refill}}
}

// Take takes a token and returns 0, or else returns how long it will be until there is one.
func (k *Keyed) Take(key string, now time.Time) (wait time.Duration) {
	k.use(key, now, func(limiter *rate.Limiter) {
		token := limiter.ReserveN(now, 1)
		if wait = token.DelayFrom(now); wait > 0 {
			token.CancelAt(now)
		}
	})
	return wait
}

// Charge takes up to a burst of tokens, and leaves the bucket in debt for those that it lacks.
func (k *Keyed) Charge(key string, now time.Time, tokens int) {
	k.use(key, now, func(limiter *rate.Limiter) { limiter.ReserveN(now, min(tokens, k.burst)) })
}

// Refill fills a bucket.
func (k *Keyed) Refill(key string, now time.Time) { k.limiters.Set(key, now, nil) }

func (k *Keyed) use(key string, now time.Time, use func(*rate.Limiter)) {
	k.limiters.Change(key, now, func(limiter **rate.Limiter) {
		if *limiter == nil {
			*limiter = rate.NewLimiter(k.limitOf(key), k.burst)
		}
		use(*limiter)
	})
}
