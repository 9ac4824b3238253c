package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// These label events in the metrics, as do the kinds that are not input.
const (
	stored     = "stored"
	duplicate  = "duplicate"
	notAllowed = "not_allowed"
	forged     = "forged"
)

var errMalformed = fmt.Errorf("%w: it is not the service's JSON, or lacks a chat or an id", intake.ErrInvalid)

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
	return batch.Answer, l.traits.retriable(l.store(context.WithoutCancel(r.Context()), batch))
}

func (l *Link) store(ctx context.Context, batch Batch) error {
	for _, e := range batch.Events {
		result, err := l.take(ctx, e)
		if err != nil {
			return fmt.Errorf("an event was not stored (%w); send it again", err)
		}
		l.count(result)
		l.acknowledge(ctx, e.Tap)
	}
	return nil
}

// acknowledge tells the service that a tap has arrived, whatever became of it. A failure costs only the sign on the button.
func (l *Link) acknowledge(ctx context.Context, tap string) {
	service, wanted := l.channel.(Acknowledger)
	if !wanted || tap == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, limits.CourtesyTime)
	defer cancel()
	if err := service.Acknowledge(ctx, tap); err != nil {
		l.logger.Debug("a tap was not acknowledged", "error", err)
	}
}

// take stores an event, and returns its label for the metrics. What could never be stored counts as malformed, so that it is not retried.
func (l *Link) take(ctx context.Context, e Event) (result string, err error) {
	switch {
	case e.Kind == Ignored || e.Kind == Unknown:
		return string(e.Kind), nil
	case e.Kind == Malformed || e.Chat == "" || e.Message == "" && e.Kind != Moved && e.Kind != Passed:
		err = errMalformed
	case !l.policy.answersFor(e.Account):
		l.logger.Info("left out an event for an account that is not listed", "account", e.Account)
		return notAllowed, nil
	case e.Kind == Moved:
		result, err = string(Moved), l.move(ctx, e)
	case e.Kind == Bounced:
		result, err = string(Bounced), l.bounce(ctx, e)
	case e.Kind == Reacted:
		result, err = l.react(ctx, e)
	default:
		result, err = l.takeInput(ctx, e)
	}
	if errors.Is(err, intake.ErrInvalid) || errors.Is(err, intake.ErrTooLarge) {
		l.logger.Warn("skipped an event that could not be read", "chat", text.Line(e.Chat, limits.Label), "error", err)
		return string(Malformed), nil
	}
	return result, err
}

func (l *Link) takeInput(ctx context.Context, e Event) (result string, err error) {
	key, settled, err := l.conversationOf(ctx, e)
	if err != nil {
		return "", err
	}
	if !l.policy.allows(e, l.home(key)) {
		l.logger.Info("left out a sender who is not on the allow-list", "chat", e.Chat, "user", e.User)
		return notAllowed, nil
	}
	if key, err = l.settle(ctx, e, key, settled); err != nil {
		return "", err
	}
	if e.Custody.Holder != 0 {
		if result, err = l.followCustody(ctx, key, e); err != nil || e.Kind == Passed {
			return result, err
		}
	}
	if l.traits.CountsByChat && e.Chat != l.home(key).Chat {
		e = e.WithIDs(e.Chat + "-")
	}
	if e.Unread != "" {
		l.logger.Warn("the model gets a placeholder for content that cannot be read", "conversation", key.Conversation(), "type", text.Line(e.Unread, limits.Label))
	}
	if l.policy.startsOver(e) {
		return l.startOver(ctx, key, e)
	}
	if e.Addressed, err = l.isAddressed(ctx, key, e); err != nil {
		return "", err
	}
	if e, err = l.keepRoot(ctx, key, e); err != nil {
		return "", err
	}
	writes, err := l.plan(ctx, key, e)
	if err != nil || len(writes) == 0 {
		return string(Ignored), err
	}
	return l.write(ctx, key, writes)
}

// plan returns the entries to store for an event, in the light of the earlier messages that it names.
func (l *Link) plan(ctx context.Context, key names.Key, e Event) (writes []write, err error) {
	var before earlier
	if e.Kind == Edited {
		if before, err = l.lookUp(ctx, key, e.Message); err != nil {
			return nil, err
		}
		if before.outdates(e) {
			return nil, nil
		}
		e.Quotes = cmp.Or(e.Quotes, before.Quotes) // An edit may not say it again.
	}
	if e.Quotes != "" {
		quoted, err := l.lookUp(ctx, key, e.Quotes)
		if err != nil {
			return nil, err
		}
		if quoted.Kind == "" && e.Quoted != nil {
			e.Quoted.Address, e.Quoted.Group = e.Address, e.Group
			quoted.Event = *e.Quoted
			writes = l.policy.overheard(l.traits, *e.Quoted, l.home(key))
		}
		e = quoted.quotedIn(e)
	}
	m := l.policy.message(l.traits, e, l.home(key))
	if before.overheard && e.Group && e.Addressed {
		return append(writes, askingAnew(m)...), nil
	}
	writes = append(writes, l.policy.writes(e, m, time.Now())...)
	writes[len(writes)-1].ifKept = e.Kind == Edited && before.Kind == ""
	return writes, nil
}

func (l *Link) write(ctx context.Context, key names.Key, writes []write) (result string, err error) {
	var ack chat.Ack
	for _, w := range writes {
		if w.ifKept {
			if err := l.intake.Find(ctx, key, w.control.ID); errors.Is(err, intake.ErrNotFound) {
				return string(Ignored), nil
			} else if err != nil {
				return "", err
			}
		}
		if w.message != nil {
			ack, err = l.intake.MessageOnce(ctx, key.Conversation(), *w.message, w.once)
		} else {
			ack, err = l.intake.ControlOnce(ctx, key.Conversation(), w.control, w.once)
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

// Polls reports whether the channel asks for its events, and so has no webhook.
func (l *Link) Polls() bool {
	_, polls := l.channel.(Poller)
	return polls
}

// Poll asks for events until ctx ends or the service refuses for good. Only one worker may do so at a time. It
// stores no cursor, since the service repeats whatever is unconfirmed and repeats are deduplicated.
func (l *Link) Poll(ctx context.Context) {
	poller := l.channel.(Poller)
	l.logger.Info("polling for updates")
	var cursor string
	for failures := 0; ; {
		batch, next, err := poller.Poll(ctx, cursor)
		if err == nil {
			err = l.store(ctx, batch)
		}
		refusal, ok := errors.AsType[*Refusal](err)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			cursor, failures = next, 0
			continue
		case !ok:
			refusal = &Refusal{}
		case refusal.Permanent:
			l.logger.Error("stopped polling; mend this, and restart", "error", err)
			l.metrics.PollerStopped.WithLabelValues(l.traits.Name).Set(1)
			return
		}
		failures++
		l.logger.Warn("polling failed; retrying", "error", err)
		backoff.Wait(ctx, max(refusal.Wait, backoff.Service.Delay(failures)))
	}
}
