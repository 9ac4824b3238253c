package pace

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A limiter stands in for a provider's rate limit: it reports whether a call at that time is taken.
type limiter func(now time.Time) bool

func fixedWindow(calls int, window time.Duration) limiter {
	var current time.Time
	var taken int
	return func(now time.Time) bool {
		if start := now.Truncate(window); start != current {
			current, taken = start, 0
		}
		taken++
		return taken <= calls
	}
}

func slidingWindow(calls int) limiter {
	var taken []time.Time
	return func(now time.Time) bool {
		if len(taken) >= calls && now.Sub(taken[len(taken)-calls]) < time.Second {
			return false
		}
		taken = append(taken, now)
		return true
	}
}

func tokenBucket(perSecond, burst float64) limiter {
	tokens, last := burst, time.Now()
	return func(now time.Time) bool {
		tokens, last = min(burst, tokens+now.Sub(last).Seconds()*perSecond), now
		if tokens < 1 {
			return false
		}
		tokens--
		return true
	}
}

func loneQueue(concurrency int, retryFor time.Duration) *Queue {
	return NewSlots(concurrency).Open(Bot{Concurrency: concurrency, RetryFor: retryFor})
}

// crowd has so many turns call until each is served or refused. It returns how long that took, and how many were refused.
func crowd(q *Queue, turns int, call func(turn int) Result) (took time.Duration, givenUp int) {
	began := time.Now()
	var all sync.WaitGroup
	var mu sync.Mutex
	for turn := range turns {
		all.Go(func() {
			time.Sleep(time.Duration(turn) * 100 * time.Microsecond)
			waiter := &Waiter{Conversation: strconv.Itoa(turn), Oldest: uint64(turn)}
			for {
				ticket := q.Join(waiter)
				<-ticket.Ready()
				if ticket.Refusal() != nil {
					mu.Lock()
					defer mu.Unlock()
					givenUp++
					return
				}
				result := call(turn)
				ticket.Report(result)
				ticket.Release()
				if result.Error == "" {
					return
				}
				time.Sleep(400 * time.Millisecond)
			}
		})
	}
	all.Wait()
	return time.Since(began), givenUp
}

func TestThePaceFindsAnyRateLimit(t *testing.T) {
	limiters := map[string]func() limiter{
		"fixed window":   func() limiter { return fixedWindow(20, time.Second) },
		"sliding window": func() limiter { return slidingWindow(20) },
		"token bucket":   func() limiter { return tokenBucket(20, 20) },
		"small bucket":   func() limiter { return tokenBucket(20, 3) },
	}
	for name, newLimiter := range limiters {
		for _, retryAfter := range []time.Duration{0, time.Second} {
			for _, latency := range []time.Duration{time.Millisecond, 300 * time.Millisecond, 2 * time.Second} {
				t.Run(fmt.Sprintf("%s, Retry-After %v, latency %v", name, retryAfter, latency), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						var mu sync.Mutex
						takes, refused := newLimiter(), 0
						took, givenUp := crowd(loneQueue(64, 5*time.Minute), 2000, func(int) Result {
							mu.Lock()
							taken := takes(time.Now())
							if !taken {
								refused++
							}
							mu.Unlock()
							if !taken {
								time.Sleep(5 * time.Millisecond)
								return Result{Error: "429", Limited: true, RetryAfter: retryAfter}
							}
							time.Sleep(latency)
							return Result{}
						})
						t.Logf("%v, with %d calls refused", took.Round(time.Second), refused)
						if took > 130*time.Second || refused > 200 || givenUp > 0 {
							t.Errorf("too slow or too rude, or %d turns were given up", givenUp)
						}
					})
				})
			}
		}
	}
}

func TestThePaceFollowsALimitThatChanges(t *testing.T) {
	for _, c := range []struct {
		before, after float64
		turns         int
	}{{before: 5, after: 100, turns: 3000}, {before: 50, after: 5, turns: 1800}} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			takes := tokenBucket(c.before, c.before)
			time.AfterFunc(30*time.Second, func() {
				mu.Lock()
				defer mu.Unlock()
				takes = tokenBucket(c.after, c.after)
			})
			took, givenUp := crowd(loneQueue(64, 5*time.Minute), c.turns, func(int) Result {
				time.Sleep(50 * time.Millisecond)
				mu.Lock()
				defer mu.Unlock()
				if !takes(time.Now()) {
					return Result{Error: "429", Limited: true}
				}
				return Result{}
			})
			if took > 100*time.Second || givenUp > 0 {
				t.Errorf("%+v: it took %v, and %d turns were given up", c, took, givenUp)
			}
		})
	}
}

func TestStrayRefusalsCostLittle(t *testing.T) {
	for name, c := range map[string]struct {
		refuses func(call int, r *rand.Rand) bool
		within  time.Duration
	}{
		"the first call":   {func(call int, _ *rand.Rand) bool { return call == 1 }, 5 * time.Second},
		"the first 100":    {func(call int, _ *rand.Rand) bool { return call <= 100 }, 60 * time.Second},
		"one call in ten":  {func(_ int, r *rand.Rand) bool { return r.IntN(10) == 0 }, 5 * time.Second},
		"one call in four": {func(_ int, r *rand.Rand) bool { return r.IntN(4) == 0 }, 20 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			calls, random := 0, rand.New(rand.NewPCG(1, 2))
			took, _ := crowd(loneQueue(64, 5*time.Minute), 300, func(int) Result {
				time.Sleep(50 * time.Millisecond)
				mu.Lock()
				defer mu.Unlock()
				if calls++; c.refuses(calls, random) {
					return Result{Error: "429", Limited: true}
				}
				return Result{}
			})
			if t.Log(name, took); took > c.within {
				t.Errorf("refusing %s: 300 turns took %v", name, took)
			}
		})
	}
}

// outage runs 500 turns against a model that fails until it has been down for so long, and returns when each call began.
func outage(q *Queue, length time.Duration, failure Result) (calls []time.Duration, took time.Duration, givenUp int) {
	var mu sync.Mutex
	began := time.Now()
	took, givenUp = crowd(q, 500, func(int) Result {
		at := time.Since(began)
		mu.Lock()
		calls = append(calls, at)
		mu.Unlock()
		time.Sleep(20 * time.Millisecond)
		if at < length {
			return failure
		}
		return Result{}
	})
	return calls, took, givenUp
}

func between(calls []time.Duration, from, to time.Duration) int {
	return len(slices.DeleteFunc(slices.Clone(calls), func(at time.Duration) bool { return at < from || at >= to }))
}

func TestAnOutageIsProbedAndFailsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls, took, givenUp := outage(loneQueue(64, time.Minute), 59*time.Second, Result{Error: "503"})
		if probes := between(calls, time.Second, 59*time.Second); probes > 60 || took > 62*time.Second || givenUp > 0 {
			t.Errorf("%d probes, %d turns given up, and all over after %v", probes, givenUp, took)
		}
	})
}

func TestNothingIsSentDuringARetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls, took, givenUp := outage(loneQueue(64, time.Minute), time.Second, Result{Error: "429", Limited: true, RetryAfter: 30 * time.Second})
		if sent := between(calls, 21*time.Millisecond, 30*time.Second); sent > 0 || took > 40*time.Second || givenUp > 0 {
			t.Errorf("%d calls in the pause, %d turns given up, and all over after %v", sent, givenUp, took)
		}
	})
}

func TestAllWhoWaitAreToldOfALongOutage(t *testing.T) {
	for _, failure := range []Result{{Error: "503"}, {Error: "429", Limited: true}, {Error: "429", Limited: true, RetryAfter: time.Hour}} {
		synctest.Test(t, func(t *testing.T) {
			if _, took, givenUp := outage(loneQueue(64, time.Minute), time.Hour, failure); givenUp != 500 || took < time.Minute || took > 66*time.Second {
				t.Errorf("%+v: %d turns were given up, after %v", failure, givenUp, took)
			}
		})
	}
}

func TestBadInputsDoNotHoldUpOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const bad = 5
		var mu sync.Mutex
		began, lastGood := time.Now(), time.Duration(0)
		crowd(loneQueue(2, 10*time.Second), 100, func(turn int) Result {
			time.Sleep(10 * time.Millisecond)
			if turn < bad {
				return Result{Error: "500"}
			}
			mu.Lock()
			defer mu.Unlock()
			lastGood = time.Since(began)
			return Result{}
		})
		if lastGood > 3*time.Second {
			t.Errorf("the last good turn ended after %v", lastGood)
		}
	})
}
