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

// Split cuts a reply into messages. It returns none for another channel's conversation.
func (l *Link) Split(reply responder.Reply) []string {
	if _, ours := l.traits.address(reply.Conversation); !ours {
		return nil
	}
	if reply.Truncated { // A chat has no field for this, so the text shows it.
		reply.Text += " […]"
	}
	var pieces []string
	for _, piece := range l.traits.Markup.Verbatim(reply.Text) {
		pieces = append(pieces, piece.Plain)
	}
	return pieces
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
	_, err := l.channel.Send(ctx, to, piece.Text, false)
	l.typed.Change(piece.Conversation, time.Now(), func(at *time.Time) { *at = time.Time{} }) // A message ends the sign.
	if !errors.As(err, &refusal) {
		return err
	}
	return l.policy.classify(fmt.Errorf("%s: %w", l.traits.Name, err), refusal)
}

// classify marks an error so that the responder knows whether to send again.
func (p Policy) classify(err error, refusal *Refusal) error {
	if refusal.Unsure {
		err = fmt.Errorf("%w from %w", responder.ErrUnconfirmed, err)
	}
	if refusal.Permanent || refusal.Unsure && !p.ResendUnknown {
		return responder.Permanent(err)
	}
	return responder.RetryAfter(err, refusal.Wait)
}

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
		if now.Add(wait).After(deadline) || !sleep(ctx, wait) {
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

// sleep waits for d, and reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
