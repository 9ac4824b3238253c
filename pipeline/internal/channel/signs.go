package channel

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/responder"
)

// Previewer is a channel that can show words, and take them back.
type Previewer interface {
	// Previews reports whether it can in a chat.
	Previews(to Address) bool
	// Preview replaces the words that are shown. The next message ends them.
	Preview(ctx context.Context, to Address, words string) error
}

const (
	// signTimeout bounds one update of a preview or of a sign that has to be ended, since the reply must wait for that so as not to be overtaken.
	signTimeout = time.Second
	// previewLife is how long a service shows a preview that nothing replaces.
	previewLife = 30 * time.Second
)

// Typing returns a model that shows the typing sign while it works on one of this channel's conversations, if the service has one.
func (l *Link) Typing(model responder.Model) responder.Model {
	if _, can := l.channel.(Typer); !can {
		return model
	}
	return responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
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
		typing.Go(func() {
			l.keepTyping(ctx, to, newest.ID)
			<-ctx.Done()
			l.stopTyping(ctx, to)
		})
		return model.Answer(ctx, turn)
	})
}

// keepTyping renews the typing sign until ctx ends or a call fails. Drafts share one sign.
func (l *Link) keepTyping(ctx context.Context, to Address, message string) {
	for wait := time.Duration(0); backoff.Wait(ctx, wait); {
		if wait = l.takeTurn(to.Chat, l.typed, l.traits.conversation(to)); wait > 0 {
			continue
		}
		if err := l.showSign(ctx, to, func() error { return l.startTyping(ctx, to, message) }); err != nil {
			l.logger.Debug("the typing sign failed", "error", err)
			return
		}
	}
}

// startTyping shows the sign once. If that has to be ended, the call may outlast ctx a little, or the end could overtake it and leave the sign on.
func (l *Link) startTyping(ctx context.Context, to Address, message string) error {
	service := l.channel.(Typer)
	if _, mustEnd := service.(TypingStopper); !mustEnd {
		return service.Typing(ctx, to, message)
	}
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(signTimeout, cancel) })
	defer stop()
	return service.Typing(lasting, to, message)
}

// stopTyping ends a sign that would outlast the reply. The next draft then shows it anew.
func (l *Link) stopTyping(ctx context.Context, to Address) {
	service, must := l.channel.(TypingStopper)
	if !must || l.heldOff(to.Chat) > 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), signTimeout)
	defer cancel()
	l.typed.Refill(l.traits.conversation(to), time.Now())
	if err := service.StopTyping(ctx, to); err != nil {
		l.logger.Debug("the typing sign was not ended", "error", err)
	}
}

// Previews returns a model whose previews are shown in this channel's conversations, if the policy asks for that and the service can.
func (l *Link) Previews(events feed.Feed, model responder.Model) responder.Model {
	previewer, can := l.channel.(Previewer)
	if !can || !l.policy.Previews {
		return model
	}
	return responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (answer responder.Answer, err error) {
		to, ours := l.traits.address(turn.Conversation)
		if !ours || !previewer.Previews(to) || len(turn.Pending) == 0 {
			return model.Answer(ctx, turn)
		}
		watching, stop := context.WithCancel(ctx)
		heard, _ := events.Watch(watching, keyOfValid(turn.Conversation)) // Without events there is no preview.
		var following sync.WaitGroup
		following.Go(func() { l.followPreview(watching, to, heard) })
		defer func() {
			stop()
			following.Wait()
			if err != nil || ctx.Err() != nil || answer.Text == "" {
				l.showPreview(ctx, to, "")
			}
		}()
		return model.Answer(ctx, turn)
	})
}

// followPreview keeps a chat's preview current, at the chat's pace, until ctx ends or the service refuses.
// It starts with no words, which takes back those of a draft that had finished and was then discarded.
func (l *Link) followPreview(ctx context.Context, to Address, events <-chan feed.Event) {
	var preview feed.Preview
	var rested <-chan time.Time
	for ctx.Err() == nil {
		if words := strings.TrimSpace(preview.Text); rested == nil && words != l.previewIn(to) {
			rested = time.After(l.traits.Pace(to.Chat))
			if l.heldOff(to.Chat) == 0 && !l.showPreview(ctx, to, words) {
				return
			}
		}
		select {
		case event := <-events:
			preview.Apply(event)
		case <-rested:
			rested = nil
		case <-ctx.Done():
		}
	}
}

// showPreview finishes an update even if ctx ends, since it would otherwise be unknown what the person sees.
func (l *Link) showPreview(ctx context.Context, to Address, words string) bool {
	if words == l.previewIn(to) {
		return true
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), signTimeout)
	defer cancel()
	l.notePreview(to, words)
	err := l.showSign(ctx, to, func() error { return l.channel.(Previewer).Preview(ctx, to, words) })
	if err != nil {
		l.logger.Debug("a preview failed", "error", err)
	}
	return err == nil
}

// previewIn returns the words that this worker has last shown in a conversation, unless a message has replaced them.
func (l *Link) previewIn(to Address) string {
	return l.previews.Get(l.traits.conversation(to), time.Now())
}

func (l *Link) notePreview(to Address, words string) {
	l.previews.Set(l.traits.conversation(to), time.Now(), words)
}
