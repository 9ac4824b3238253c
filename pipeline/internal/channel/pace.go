package channel

import (
	"context"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

// pacing is a chat's rate limit, which its threads share.
type pacing struct {
	sending, throttled bool
	next               time.Time
}

func (p *pacing) delay(until time.Time, throttled bool) {
	if until.After(p.next) {
		p.next, p.throttled = until, throttled
	}
}

// awaitPace waits until the chat may be sent to, or asks for a retry if that is too long. It
// never returns the context's error, which would look like a send with an unknown result.
func (l *Link) awaitPace(ctx context.Context, chat string) error {
	for deadline := time.Now().Add(limits.PaceWait); ; {
		now := time.Now()
		var wait time.Duration
		l.paces.Change(chat, now, func(p *pacing) {
			if wait = p.next.Sub(now); p.sending {
				wait = l.traits.Pace(chat)
			}
			p.sending = p.sending || wait <= 0
		})
		if wait <= 0 {
			return nil
		}
		if now.Add(wait).After(deadline) || !backoff.Wait(ctx, wait) {
			return responder.RetryAfter(journal.ErrNotYet, wait)
		}
	}
}

// finishSend starts the chat's next delay. The service may have seen the send only now.
func (l *Link) finishSend(chat string, refusal *Refusal) {
	now, wait := time.Now(), l.traits.Pace(chat)
	throttled := refusal != nil && refusal.Wait > 0
	if throttled {
		wait = max(wait, refusal.Wait)
	}
	l.paces.Change(chat, now, func(p *pacing) {
		p.sending = false
		p.delay(now.Add(wait), throttled)
	})
}
