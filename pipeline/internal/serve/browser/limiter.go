package browser

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/throttle"
	"github.com/turngate/turngate/internal/limits"
)

// Limiter holds each conversation's pages to a rate, and to a number of open requests. It is safe for concurrent use.
type Limiter struct {
	rates *throttle.Keyed

	mu   sync.Mutex
	open map[string]int
}

// NewLimiter returns one that has seen no request.
func NewLimiter() *Limiter {
	const refilled = 10 * time.Minute // By then even the largest messages are paid for.
	rates := throttle.New(refilled, limits.PageBurst, func(string) rate.Limit { return limits.PageRate })
	return &Limiter{rates: rates, open: map[string]int{}}
}

// Enter admits a request, which must then call Leave.
func (l *Limiter) Enter(conversation string, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[conversation] >= limits.PageRequests {
		return api.NewProblem(http.StatusTooManyRequests, fmt.Sprintf("the conversation has %d requests open; close one, and try again", limits.PageRequests))
	}
	if l.rates.Take(conversation, now) > 0 {
		return api.NewProblem(http.StatusTooManyRequests, "the conversation is sending too fast; wait a second, and try again")
	}
	l.open[conversation]++
	return nil
}

// Leave ends a request.
func (l *Limiter) Leave(conversation string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[conversation]--; l.open[conversation] == 0 {
		delete(l.open, conversation)
	}
}

// Charge makes later requests wait for a large message, so that a page cannot fill the storage at the rate of small ones.
func (l *Limiter) Charge(conversation string, bytes int, now time.Time) {
	l.rates.Charge(conversation, now, bytes/limits.PageBytes)
}
