package intake

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/kit/throttle"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Limits are what one conversation may send. A negative one allows anything.
type Limits struct {
	// Rate is inputs a second, and Pending the messages that may wait for a reply, and the says that may wait to be sent.
	Rate, Pending int
}

// floodGuard keeps one conversation from filling the store, or a worker. A nil one refuses nothing.
type floodGuard struct {
	Limits
	log   journal.Log
	rates *throttle.Keyed
	full  recent.Map[bool] // whether each was found to have too many messages or says waiting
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

// checkWaiting refuses a message or a say that would join too many of its kind, or too many bytes of them. To spare
// each a read, it asks the counter about a sample, and about all once one has found it full. A large one is likelier to be sampled.
func (g *floodGuard) checkWaiting(ctx context.Context, key names.Key, body journal.Body) error {
	m, isMessage := body.(journal.Message)
	_, isSay := body.(journal.Say)
	if waits := isSay || isMessage && m.NeedsAnswer(); g == nil || g.Pending < 0 || !waits {
		return nil
	}
	weight := journal.Weight(body)
	sampled := rand.IntN(max(g.Pending/limits.PendingSamples, 1)) == 0 || rand.IntN(limits.PendingBytes/limits.PendingSamples) < weight
	wasFull := g.full.Get(string(key), time.Now())
	if !sampled && !wasFull {
		return nil
	}
	counter, _, _ := g.log.Counter(ctx, key) // Without an answer, it is let in.
	if m.Upload != nil && g.refusal(counter, isSay, weight) == nil {
		counter.Bytes = g.pendingBytes(ctx, key)
	}
	if isFull := g.isFull(counter); isFull || wasFull {
		g.full.Set(string(key), time.Now(), isFull)
	}
	return g.refusal(counter, isSay, weight)
}

// pendingBytes asks the log itself. The counter can be seconds behind, and in that time uploads add more than the limit.
func (g *floodGuard) pendingBytes(ctx context.Context, key names.Key) int {
	log := ledger.New(ledger.Budget{})
	if err := g.log.WalkTurn(budget.InBulk(ctx), key, 0, log.Apply); err != nil {
		return 0 // Without an answer, it is let in.
	}
	messages, _ := log.Weights()
	return messages
}

// refusal returns why a say, or else a message, of some weight may not join those that a counter tells of, or nil.
func (g *floodGuard) refusal(counter journal.Counter, isSay bool, weight int) error {
	const untilAnswered, untilSent = "send it again once some are answered, or stop the conversation", "send it again once some have been delivered"
	switch {
	case !isSay && counter.Pending >= g.Pending:
		return fmt.Errorf("%w: the conversation has %d waiting for a reply; %s", ErrTooMany, counter.Pending, untilAnswered)
	case !isSay && counter.Bytes >= limits.PendingBytes && weight > 0:
		return fmt.Errorf("%w: the conversation has %d MiB waiting for a reply; %s", ErrTooMany, counter.Bytes>>20, untilAnswered)
	case isSay && counter.Says >= g.Pending:
		return fmt.Errorf("%w: the conversation has %d says waiting; %s", ErrTooMany, counter.Says, untilSent)
	case isSay && counter.SayBytes >= limits.PendingBytes && weight > 0:
		return fmt.Errorf("%w: the conversation has %d MiB of says waiting; %s", ErrTooMany, counter.SayBytes>>20, untilSent)
	}
	return nil
}

func (g *floodGuard) isFull(c journal.Counter) bool {
	return max(c.Pending, c.Says) >= g.Pending || max(c.Bytes, c.SayBytes) >= limits.PendingBytes
}
