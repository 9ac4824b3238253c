package channel

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/responder"
)

// Typing returns a model that shows the typing sign while it works on one of this channel's conversations.
func (l *Link) Typing(model responder.Model) responder.ModelFunc {
	return func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		if len(turn.Pending) == 0 { // Nobody waits for a wake-up.
			return model.Answer(ctx, turn)
		}
		newest := turn.Pending[len(turn.Pending)-1]
		to, ours := l.replyAddress(turn.Conversation, newest.Metadata)
		if !ours {
			return model.Answer(ctx, turn)
		}
		var typing sync.WaitGroup
		defer typing.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		typing.Go(func() { l.keepTyping(ctx, to, newest.ID) })
		return model.Answer(ctx, turn)
	}
}

// keepTyping renews the typing sign until ctx ends or a call fails. Drafts share one sign.
func (l *Link) keepTyping(ctx context.Context, to Address, message string) {
	for wait := time.Duration(0); backoff.Wait(ctx, wait); {
		wait = l.heldOff(to.Chat)
		if wait == 0 {
			wait = l.typed.Take(l.traits.conversation(to), time.Now())
		}
		if wait > 0 {
			continue
		}
		if err := l.showSign(ctx, to, func() error { return l.channel.Typing(ctx, to, message) }); err != nil {
			l.logger.Debug("the typing sign failed", "error", err)
			return
		}
	}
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
