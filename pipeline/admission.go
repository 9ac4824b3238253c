package pipeline

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store"
)

// admission keeps one conversation from filling the store, or a worker.
type admission struct {
	store               *store.Store
	maxRate, maxPending int // negative: any

	mu      sync.Mutex
	senders map[string]sender // only those that are in debt, or full
	pruned  time.Time
}

type sender struct {
	paidUntil time.Time // each input costs 1/maxRate seconds
	foundFull time.Time
}

func (s sender) full(now time.Time) bool { return now.Sub(s.foundFull) < time.Hour }

func newAdmission(s *store.Store, c Config) *admission {
	return &admission{store: s, maxRate: c.MaxRate, maxPending: c.MaxPending, senders: map[string]sender{}}
}

func (a *admission) change(conversation string, change func(s *sender, now time.Time)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	if now.Sub(a.pruned) > time.Second {
		maps.DeleteFunc(a.senders, func(_ string, s sender) bool { return s.paidUntil.Before(now) && !s.full(now) })
		a.pruned = now
	}
	s := a.senders[conversation]
	change(&s, now)
	a.senders[conversation] = s
}

// pace refuses input that comes faster than the limit.
func (a *admission) pace(conversation string) (err error) {
	if a.maxRate < 0 {
		return nil
	}
	a.change(conversation, func(s *sender, now time.Time) {
		if debt := max(s.paidUntil.Sub(now), 0); debt < limits.RateBurst {
			s.paidUntil = now.Add(debt + time.Second/time.Duration(a.maxRate))
		} else {
			err = fmt.Errorf("%w: the conversation gets over %d inputs a second; wait a second, and send it again", ingest.ErrTooMany, a.maxRate)
		}
	})
	return err
}

// checkPending refuses a message that would join too many. To spare each message a
// read, it asks the counter about a sample, and about all once one has found it full.
func (a *admission) checkPending(ctx context.Context, conversation string) error {
	key, _ := names.KeyOf(conversation) // The producer reports a bad id, and trouble with NATS.
	if key == "" || a.maxPending < 0 {
		return nil
	}
	sampled := rand.IntN(max(a.maxPending/limits.PendingSamples, 1)) == 0
	a.change(conversation, func(s *sender, now time.Time) { sampled = sampled || s.full(now) })
	if !sampled {
		return nil
	}
	counter, _ := a.store.Buckets().Counter(string(key)).Load(ctx)
	if counter.Pending < a.maxPending {
		a.change(conversation, func(s *sender, _ time.Time) { s.foundFull = time.Time{} })
		return nil
	}
	a.change(conversation, func(s *sender, now time.Time) { s.foundFull = now })
	return fmt.Errorf("%w: the conversation has %d waiting for a reply; send it again once some are answered, or stop the conversation", ingest.ErrTooMany, counter.Pending)
}
