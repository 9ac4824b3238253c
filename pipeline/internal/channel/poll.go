package channel

import (
	"context"
	"errors"

	"github.com/turngate/turngate/internal/kit/backoff"
)

// Polls reports whether the channel asks for its events, and so has no webhook.
func (l *Link) Polls() bool {
	_, polls := l.channel.(Poller)
	return polls
}

// Poll asks for events until ctx ends or the service refuses for good. Only one worker may do so at a time. It
// stores no offset, since the service repeats whatever is unconfirmed and repeats are deduplicated.
func (l *Link) Poll(ctx context.Context) {
	poller := l.channel.(Poller)
	l.logger.Info("polling for updates")
	var offset int64
	for failures := 0; ; {
		batch, next, err := poller.Poll(ctx, offset)
		if err == nil {
			err = l.store(ctx, batch)
		}
		refusal, ok := errors.AsType[*Refusal](err)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			offset, failures = next, 0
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
