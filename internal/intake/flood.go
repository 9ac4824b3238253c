package intake

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store"
)

// Limits are what one conversation may send. A negative one allows anything.
type Limits struct {
	// Rate is inputs a second, and Pending the messages that may wait for a reply.
	Rate, Pending int
}

// floodGuard keeps one conversation from filling the store, or a worker. A nil one refuses nothing.
type floodGuard struct {
	Limits
	store *store.Store

	mu      sync.Mutex
	senders map[names.Key]sender // only those that are in debt, or full
	pruned  time.Time
}

type sender struct {
	paidUntil time.Time // each input costs 1/Rate seconds
	foundFull time.Time
}

func (s sender) full(now time.Time) bool { return now.Sub(s.foundFull) < time.Hour }

func (g *floodGuard) change(key names.Key, change func(s *sender, now time.Time)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	if now.Sub(g.pruned) > time.Second {
		maps.DeleteFunc(g.senders, func(_ names.Key, s sender) bool { return s.paidUntil.Before(now) && !s.full(now) })
		g.pruned = now
	}
	s := g.senders[key]
	change(&s, now)
	g.senders[key] = s
}

// checkRate refuses input that comes faster than the limit.
func (g *floodGuard) checkRate(key names.Key) (err error) {
	if g == nil || g.Rate < 0 {
		return nil
	}
	g.change(key, func(s *sender, now time.Time) {
		if debt := max(s.paidUntil.Sub(now), 0); debt < limits.RateBurst {
			s.paidUntil = now.Add(debt + time.Second/time.Duration(g.Rate))
		} else {
			err = fmt.Errorf("%w: the conversation gets over %d inputs a second; wait a second, and send it again", ErrTooMany, g.Rate)
		}
	})
	return err
}

// checkPending refuses a message that would join too many. To spare each message a
// read, it asks the counter about a sample, and about all once one has found it full.
func (g *floodGuard) checkPending(ctx context.Context, key names.Key) error {
	if g == nil || g.Pending < 0 {
		return nil
	}
	sampled := rand.IntN(max(g.Pending/limits.PendingSamples, 1)) == 0
	g.change(key, func(s *sender, now time.Time) { sampled = sampled || s.full(now) })
	if !sampled {
		return nil
	}
	counter, _ := g.store.Buckets().Counter(string(key)).Load(ctx)
	if counter.Pending < g.Pending {
		g.change(key, func(s *sender, _ time.Time) { s.foundFull = time.Time{} })
		return nil
	}
	g.change(key, func(s *sender, now time.Time) { s.foundFull = now })
	return fmt.Errorf("%w: the conversation has %d waiting for a reply; send it again once some are answered, or stop the conversation", ErrTooMany, counter.Pending)
}
