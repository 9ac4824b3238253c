package pipeline

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/recent"
	"github.com/turngate/turngate/internal/store"
)

// admission keeps one conversation from filling the store, or a worker.
type admission struct {
	store               *store.Store
	maxRate, maxPending int // negative: any
	senders             recent.Map[sender]
}

type sender struct {
	paidUntil time.Time // each input costs 1/maxRate seconds
	full      bool
}

func newAdmission(s *store.Store, c Config) *admission {
	return &admission{store: s, maxRate: c.MaxRate, maxPending: c.MaxPending, senders: recent.Map[sender]{Keep: limits.RateBurst}}
}

// pace refuses input that comes faster than the limit.
func (a *admission) pace(conversation string) error {
	_, err := a.charge(conversation)
	return err
}

func (a *admission) charge(conversation string) (state sender, err error) {
	now := time.Now()
	a.senders.Change(conversation[:min(len(conversation), limits.ConversationID)], now, func(s *sender) {
		if s.paidUntil.Before(now) {
			s.paidUntil = now
		}
		if s.paidUntil.Sub(now) >= limits.RateBurst {
			err = fmt.Errorf("%w: the conversation gets over %d inputs a second; wait a second, and send it again", ingest.ErrTooMany, a.maxRate)
		} else if a.maxRate > 0 {
			s.paidUntil = s.paidUntil.Add(time.Second / time.Duration(a.maxRate))
		}
		state = *s
	})
	return state, err
}

// admit also refuses a message that would join too many. To spare each message a
// read, it asks the counter about a sample, and about all once one has found it full.
func (a *admission) admit(ctx context.Context, conversation string) error {
	state, err := a.charge(conversation)
	sampled := state.full || rand.IntN(max(a.maxPending/limits.PendingSamples, 1)) == 0
	if err != nil || a.maxPending < 0 || !sampled {
		return err
	}
	var pending int
	if key, invalid := names.KeyOf(conversation); invalid == nil { // The producer reports that, and trouble with NATS.
		counter, _ := a.store.Buckets().Counter(string(key)).Load(ctx)
		pending = counter.Pending
		a.senders.Change(conversation, time.Now(), func(s *sender) { s.full = pending >= a.maxPending })
	}
	if pending >= a.maxPending {
		return fmt.Errorf("%w: the conversation has %d waiting for a reply; send it again once some are answered, or stop the conversation", ingest.ErrTooMany, pending)
	}
	return nil
}
