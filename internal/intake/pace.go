package intake

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

const (
	// pacedTogether makes up for timers that fire late.
	pacedTogether = 16
	// burstLasts is how long after a conversation's paced message the next ones are taken to be of the same turn.
	burstLasts = 2 * time.Second
)

// pacer holds back the messages that open turns, while the process has more turns open than it can finish in a second.
//
// Storing a message takes a fraction of the work of its turn, and that work comes only when the window closes. So a bulk
// sender that was never slowed would put seconds of turns in front of everyone else's. In this line it has only one place
// for each of its connections. A nil pacer holds nothing back.
type pacer struct {
	open   func() int
	most   int
	rate   *rate.Limiter
	first  chan struct{} // held by the message that is first in line
	passed recent.Map[bool]
}

func newPacer(open func() int, perSecond int) *pacer {
	return &pacer{
		open: open, most: perSecond, rate: rate.NewLimiter(rate.Limit(perSecond), pacedTogether),
		first: make(chan struct{}, 1), passed: recent.Map[bool]{Keep: burstLasts},
	}
}

// await returns when a message may be stored, or its caller has given up. It refuses none.
func (p *pacer) await(ctx context.Context, key names.Key) {
	// While there is a line a message joins it, so that it does not overtake an earlier one of its conversation.
	if p == nil || len(p.first) == 0 && !p.isCrowded() || p.passed.Get(string(key), time.Now()) {
		return
	}
	select {
	case p.first <- struct{}{}:
		if p.isCrowded() {
			_ = p.rate.Wait(ctx)
		}
		<-p.first
	case <-time.After(limits.PacedWait):
	case <-ctx.Done():
	}
	p.passed.Set(string(key), time.Now(), true)
}

func (p *pacer) isCrowded() bool { return p.open() > p.most }
