package browser

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/limits"
)

// Limiter holds each conversation's pages to a rate, and to a number of open requests. It is safe for concurrent use.
type Limiter struct {
	rates recent.Map[*rate.Limiter]

	mu   sync.Mutex
	open map[string]int
}

// NewLimiter returns one that has seen no request.
func NewLimiter() *Limiter {
	const refilled = 10 * time.Minute // By then even the largest messages are paid for.
	return &Limiter{rates: recent.Map[*rate.Limiter]{Keep: refilled}, open: map[string]int{}}
}

func (l *Limiter) rateOf(conversation string, now time.Time) (found *rate.Limiter) {
	l.rates.Change(conversation, now, func(r **rate.Limiter) {
		if *r == nil {
			*r = rate.NewLimiter(limits.PageRate, limits.PageBurst)
		}
		found = *r
	})
	return found
}

// Enter admits a request, which must then call Leave.
func (l *Limiter) Enter(conversation string, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[conversation] >= limits.PageRequests {
		return api.NewProblem(http.StatusTooManyRequests, fmt.Sprintf("the conversation has %d requests open; close one, and try again", limits.PageRequests))
	}
	if !l.rateOf(conversation, now).AllowN(now, 1) {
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
	l.rateOf(conversation, now).ReserveN(now, min(bytes/limits.PageBytes, limits.PageBurst))
}
