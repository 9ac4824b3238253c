package channel

import (
	"context"
	"errors"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/kit/throttle"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

// awaitPace waits until the chat may be sent to, or asks for a retry if that is too long. It
// never returns the context's error, which would look like a send with an unknown result.
func (l *Link) awaitPace(ctx context.Context, chat string) error {
	for deadline := time.Now().Add(limits.PaceWait); ; {
		wait := l.takeTurn(chat, l.paces, chat)
		if wait == 0 {
			return nil
		}
		if time.Now().Add(wait).After(deadline) || !backoff.Wait(ctx, wait) {
			return responder.RetryAfter(journal.ErrNotYet, wait)
		}
	}
}

// takeTurn takes a key's token and returns 0, or else returns how long the key's rate or a refusal in its chat asks to wait.
func (l *Link) takeTurn(chat string, rates *throttle.Keyed, key string) (wait time.Duration) {
	if wait = l.heldOff(chat); wait > 0 {
		return wait
	}
	return rates.Take(key, time.Now())
}

// finishSend starts the chat's delay again, because the service may have seen the send only now.
func (l *Link) finishSend(chat string, refusal *Refusal) {
	l.paces.Refill(chat, time.Now())
	l.paces.Take(chat, time.Now())
	l.holdOff(chat, refusal)
}

// holdOff notes how long a refusal, if there is one, has asked that a chat be left alone.
func (l *Link) holdOff(chat string, refusal *Refusal) {
	if refusal != nil && refusal.Wait > l.heldOff(chat) {
		l.holdOffs.Set(chat, time.Now(), time.Now().Add(refusal.Wait))
	}
}

// heldOff returns what is left of that time.
func (l *Link) heldOff(chat string) time.Duration {
	return max(time.Until(l.holdOffs.Get(chat, time.Now())), 0)
}

// showSign sends a typing sign or a preview once the rate limit has room to spare, so that it never delays a reply.
func (l *Link) showSign(ctx context.Context, to Address, send func() error) error {
	for !l.sends.Allow() {
		if !backoff.Wait(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
	err := send()
	refusal, _ := errors.AsType[*Refusal](err)
	l.holdOff(to.Chat, refusal)
	return err
}
