package channel

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// These label events in the metrics, as do the kinds that are not input.
const (
	stored     = "stored"
	duplicate  = "duplicate"
	notAllowed = "not_allowed"
	forged     = "forged"
)

// Accept stores the events of a webhook request, and returns the body to answer with.
// After an error the service sends it again, and what was stored is then a duplicate.
func (l *Link) Accept(r *http.Request, body []byte) (string, error) {
	batch, err := l.channel.Receive(r, body)
	if errors.Is(err, ErrForged) {
		l.count(forged)
	}
	if err != nil {
		return "", err
	}
	// Storing goes on if the service hangs up, so that each retry gets further.
	return batch.Answer, l.store(context.WithoutCancel(r.Context()), batch)
}

func (l *Link) store(ctx context.Context, batch Batch) error {
	for _, e := range batch.Events {
		result, err := l.take(ctx, e)
		if err != nil {
			return fmt.Errorf("an event was not stored (%w); send it again", err)
		}
		l.count(result)
	}
	return nil
}

func (l *Link) take(ctx context.Context, e Event) (result string, err error) {
	conversation := l.traits.conversation(e.Address)
	switch e.Kind {
	case Said, Edited, Deleted:
		if !l.policy.allows(e) {
			l.logger.Info("left out a sender who is not on the allow-list", "chat", e.Chat, "user", e.User)
			return notAllowed, nil
		}
		if e.Album != "" { // Only its first message has the caption.
			l.albums.Change(e.Album, time.Now(), func(addressed *bool) {
				*addressed = *addressed || e.Addressed
				e.Addressed = *addressed
			})
		}
		return l.write(ctx, conversation, e)
	case Bounced:
		l.logger.Error("the service accepted a reply and then did not deliver it", "conversation", conversation, "error", text.Line(e.Text, limits.ErrorText))
	case Malformed:
		l.logger.Warn("skipped an event that could not be read")
	}
	return string(e.Kind), nil
}

func (l *Link) write(ctx context.Context, conversation string, e Event) (result string, err error) {
	if e.Chat == "" || e.Message == "" {
		return l.take(ctx, Event{Kind: Malformed})
	}
	var ack intake.Ack
	for _, w := range l.policy.writes(l.traits.Name, e, time.Now()) {
		if w.message != nil {
			ack, err = l.intake.Message(ctx, conversation, *w.message)
		} else {
			ack, err = l.intake.ControlOnce(ctx, conversation, w.control, w.once)
		}
		if errors.Is(err, intake.ErrInvalid) || errors.Is(err, intake.ErrTooLarge) {
			return l.take(ctx, Event{Kind: Malformed})
		}
		if err != nil {
			return "", err
		}
	}
	if ack.Duplicate {
		return duplicate, nil
	}
	return stored, nil
}

func (l *Link) count(result string) {
	l.metrics.ChannelEvents.WithLabelValues(l.traits.Name, result).Inc()
}
