package browser

import (
	"fmt"
	"math"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/throttle"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

// Limiter holds each conversation's pages to a rate, and to a number of open requests. It is safe for concurrent use.
type Limiter struct {
	rates *throttle.Keyed
	// uploads is apart from the rate of requests, or a photo would keep its sender from writing for minutes.
	uploads *throttle.Keyed

	mu   sync.Mutex
	open map[string]int
}

// NewLimiter returns one that has seen no request.
func NewLimiter() *Limiter {
	const refilled = 20 * time.Minute // By then even the largest messages are paid for.
	pageRate := func(string) rate.Limit { return limits.PageRate }
	rates := throttle.New(refilled, limits.PageBurst, pageRate)
	uploads := throttle.New(refilled, limits.PageUploadBurst/limits.PageBytes, pageRate)
	return &Limiter{rates: rates, uploads: uploads, open: map[string]int{}}
}

// Enter admits a request, which must then call Leave.
func (l *Limiter) Enter(conversation string, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[conversation] >= limits.PageRequests {
		return api.NewProblem(http.StatusTooManyRequests, fmt.Sprintf("the conversation has %d requests open; close one, and try again", limits.PageRequests))
	}
	if wait := l.rates.Take(conversation, now); wait > 0 {
		return tooSoon("the conversation is sending too fast; try again", wait)
	}
	l.open[conversation]++
	return nil
}

func tooSoon(advice string, wait time.Duration) error {
	return responder.RetryAfter(api.NewProblem(http.StatusTooManyRequests, fmt.Sprintf("%s in %.0f s", advice, math.Ceil(wait.Seconds()))), wait)
}

// Leave ends a request.
func (l *Limiter) Leave(conversation string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[conversation]--; l.open[conversation] == 0 {
		delete(l.open, conversation)
	}
}

// ChargeMessage is [Limiter.Charge] for a new message. It refuses one whose files are too large, or come too soon after other large ones.
func (l *Limiter) ChargeMessage(conversation string, m journal.Message, now time.Time) error {
	files := m.Size() - len(m.Text)
	switch {
	case files <= limits.AttachmentData:
		l.Charge(conversation, m.Size(), now)
		return nil
	case files > limits.PageUpload:
		const tooLarge = "the attachments have %d bytes, and a page's may have %d (%d MiB) together; send smaller files, or one in each message"
		return api.NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf(tooLarge, files, limits.PageUpload, limits.PageUpload>>20))
	}
	if wait := l.uploads.Take(conversation, now); wait > 0 {
		return tooSoon("the conversation has sent many large files; send this one again", wait)
	}
	l.uploads.Charge(conversation, now, m.Size()/limits.PageBytes)
	return nil
}

// Charge makes later requests wait for a large message, so that a page cannot fill the storage at the rate of small ones.
func (l *Limiter) Charge(conversation string, bytes int, now time.Time) {
	l.rates.Charge(conversation, now, bytes/limits.PageBytes)
}
