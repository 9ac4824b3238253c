package channel

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

// Around returns a model that, for this channel's conversations, also breaks
// loops, shows the typing sign and fetches images.
func (l *Link) Around(model responder.Model) responder.ModelFunc {
	return func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		to, ours := l.traits.address(turn.Conversation)
		if !ours {
			return model.Answer(ctx, turn)
		}
		if looping, err := l.breakLoop(ctx, turn); looping {
			return responder.Answer{}, err
		}
		var typing sync.WaitGroup
		defer typing.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		message := turn.Pending[len(turn.Pending)-1].ID
		typing.Go(func() { l.keepTyping(ctx, to, message) })
		if !turn.TextOnly {
			turn.Pending = l.withImages(ctx, turn)
		}
		return model.Answer(ctx, turn)
	}
}

// keepTyping renews the typing sign until ctx ends or a call fails. Drafts share one sign.
func (l *Link) keepTyping(ctx context.Context, to Address, message string) {
	for wait := time.Duration(0); sleep(ctx, wait); {
		now := time.Now()
		var chat pacing
		l.paces.Change(to.Chat, now, func(p *pacing) { chat = *p })
		if wait = chat.next.Sub(now); chat.throttled && wait > 0 {
			continue
		}
		l.typed.Change(l.traits.conversation(to), now, func(at *time.Time) {
			if wait = l.traits.TypingEvery - now.Sub(*at); at.IsZero() || wait <= 0 {
				*at, wait = now, 0
			}
		})
		if wait > 0 {
			continue
		}
		if err := l.showTyping(ctx, to, message); err != nil {
			l.logger.Debug("the typing sign failed", "error", err)
			return
		}
	}
}

// showTyping sends the sign once the rate limit allows. Replies go first.
func (l *Link) showTyping(ctx context.Context, to Address, message string) error {
	for !l.sends.Allow() {
		if !sleep(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
	err := l.channel.Typing(ctx, to, message)
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Wait > 0 {
		now := time.Now()
		l.paces.Change(to.Chat, now, func(p *pacing) { p.delay(now.Add(refusal.Wait), true) })
	}
	return err
}

func originOf(m responder.Message) (from origin) {
	_ = json.Unmarshal(m.Metadata, &from) // Another producer's metadata may not parse.
	return from
}

// withImages downloads the pending images, newest first. One that fails or is over budget is only named.
func (l *Link) withImages(ctx context.Context, turn responder.Turn) []responder.Message {
	pending, budget := slices.Clone(turn.Pending), l.policy.ImageBytes
	for i, m := range slices.Backward(pending) {
		files := originOf(m).Files
		pending[i].Attachments = slices.Clone(m.Attachments)
		for j, a := range m.Attachments[:min(len(files), len(m.Attachments))] {
			if budget <= 0 || !strings.HasPrefix(a.Type, "image/") {
				continue
			}
			data, err := l.download(ctx, files[j], min(budget, limits.Image))
			if err == nil {
				pending[i].Attachments[j] = responder.Attachment(journal.Attachment{Type: a.Type, Name: a.Name, Data: data}.Sniffed())
				budget -= len(data)
			} else if ctx.Err() == nil {
				l.logger.Warn("the model gets only the name of an image", "conversation", turn.Conversation, "error", err)
			}
		}
	}
	return pending
}

func (l *Link) download(ctx context.Context, file string, limit int) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.ImageTime)
	defer cancel()
	data, err := l.channel.Download(ctx, file, limit)
	if refusal, ok := errors.AsType[*Refusal](err); ok && !refusal.Permanent && sleep(ctx, refusal.Wait) {
		return l.channel.Download(ctx, file, limit)
	}
	return data, err
}
