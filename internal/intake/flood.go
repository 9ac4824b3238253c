package intake

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/kit/throttle"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Limits are what one conversation may send. A negative one allows anything.
type Limits struct {
	// Rate is inputs a second, and Pending the messages that may wait for a reply.
	Rate, Pending int
}

// floodGuard keeps one conversation from filling the store, or a worker. A nil one refuses nothing.
type floodGuard struct {
	Limits
	log   journal.Log
	rates *throttle.Keyed
	full  recent.Map[bool] // whether each was found to have too many pending messages
}

func newFloodGuard(l Limits, log journal.Log) *floodGuard {
	burst := min(l.Rate, math.MaxInt32) * int(limits.RateBurst/time.Second)
	rates := throttle.New(limits.RateBurst, burst, func(string) rate.Limit { return rate.Limit(l.Rate) })
	return &floodGuard{Limits: l, log: log, rates: rates, full: recent.Map[bool]{Keep: time.Hour}}
}

// checkRate refuses input that comes faster than the limit.
func (g *floodGuard) checkRate(key names.Key) error {
	if g == nil || g.Rate < 0 || g.rates.Take(string(key), time.Now()) == 0 {
		return nil
	}
	return fmt.Errorf("%w: the conversation gets over %d inputs a second; wait a second, and send it again", ErrTooMany, g.Rate)
}

// checkPending refuses a message that would join too many. To spare each message a
// read, it asks the counter about a sample, and about all once one has found it full.
func (g *floodGuard) checkPending(ctx context.Context, key names.Key) error {
	if g == nil || g.Pending < 0 {
		return nil
	}
	sampled := rand.IntN(max(g.Pending/limits.PendingSamples, 1)) == 0
	wasFull := g.full.Get(string(key), time.Now())
	if !sampled && !wasFull {
		return nil
	}
	counter, _, _ := g.log.Counter(ctx, key) // Without an answer, the message is let in.
	isFull := counter.Pending >= g.Pending
	if isFull || wasFull {
		g.full.Set(string(key), time.Now(), isFull)
	}
	if !isFull {
		return nil
	}
	return fmt.Errorf("%w: the conversation has %d waiting for a reply; send it again once some are answered, or stop the conversation", ErrTooMany, counter.Pending)
}
