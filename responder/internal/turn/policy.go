package turn

import (
	"time"

	"github.com/turngate/turngate/internal/backoff"
)

// Policy is the settings that decisions depend on.
type Policy struct {
	Quiet            time.Duration
	MaxWait          time.Duration
	MaxDiscards      int // negative: a stale draft is never let through
	ModelAttempts    int
	DeliveryRetryFor time.Duration
	Speculate        bool
	PromptBytes      int // of pending messages as JSON, for a model that takes only so much; or 0
}

var (
	modelBackoff    = backoff.Curve{First: 500 * time.Millisecond, Longest: 30 * time.Second}
	deliveryBackoff = backoff.Curve{First: 500 * time.Millisecond, Longest: 5 * time.Minute}
)

// due is when a window closes: after a pause, or at the cap.
func (p Policy) due(opened, lastMessage time.Time) time.Time {
	return Earlier(lastMessage.Add(p.Quiet), opened.Add(p.MaxWait))
}

func (p Policy) protects(discards int) bool { return p.MaxDiscards >= 0 && discards >= p.MaxDiscards }

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
