package channel

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

// Split returns the messages that a reply makes, and none if its conversation is not this channel's.
func (l *Link) Split(reply responder.Reply) []string {
	if _, ours := l.traits.address(reply.Conversation); !ours {
		return nil
	}
	if reply.Truncated { // A chat has no field for that, and its reader must not take the text for the whole.
		reply.Text += " […]"
	}
	return l.traits.split(reply.Text)
}

// Receive sends one piece of a reply.
func (l *Link) Receive(ctx context.Context, piece responder.Reply) error {
	to, _ := l.traits.address(piece.Conversation)
	if err := l.awaitPace(ctx, to.Chat); err != nil {
		return err
	}
	var refusal *Refusal
	defer func() { l.finishSend(to.Chat, refusal) }()
	if l.sends.Wait(ctx) != nil {
		return journal.ErrNotYet
	}
	err := l.channel.Send(ctx, to, piece.Text)
	l.typed.Change(piece.Conversation, time.Now(), func(at *time.Time) { *at = time.Time{} }) // A message ends the sign.
	if !errors.As(err, &refusal) {
		return err
	}
	return l.policy.judge(fmt.Errorf("%s: %w", l.traits.Name, err), refusal)
}

// judge tells the responder whether to send again.
func (p Policy) judge(err error, refusal *Refusal) error {
	if refusal.Unsure {
		err = fmt.Errorf("%w from %w", responder.ErrUnconfirmed, err)
	}
	if refusal.Permanent || refusal.Unsure && !p.ResendUnknown {
		return responder.Permanent(err)
	}
	return responder.RetryAfter(err, refusal.Wait)
}

// pacing is one chat's place in its rate limit, which its threads share.
type pacing struct {
	sending, throttled bool
	next               time.Time
}

func (p *pacing) delay(until time.Time, throttled bool) {
	if until.After(p.next) {
		p.next, p.throttled = until, throttled
	}
}

// awaitPace waits out a short delay, and leaves a long one to the retry. Its
// error is never the context's, which would read as a send with no known result.
func (l *Link) awaitPace(ctx context.Context, chat string) error {
	for patience := time.Now().Add(limits.PaceWait); ; {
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
		if now.Add(wait).After(patience) || !sleep(ctx, wait) {
			return responder.RetryAfter(journal.ErrNotYet, wait)
		}
	}
}

// finishSend counts from the end of a send, since the service may have seen it that late.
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

// sleep reports whether the time has passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
