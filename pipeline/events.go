package pipeline

import (
	"context"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/pipeline/internal/outbound/events"
	"github.com/turngate/turngate/pipeline/internal/outbound/webhook"
)

// connectObserver gives the bot a relay, if it has an observer.
func (b *bot) connectObserver(p *process) error {
	if b.config.EventsURL == "" {
		return nil
	}
	observer, err := webhook.New(p.client, b.config.EventsURL, b.config.WebhookSecret)
	if err != nil {
		return err
	}
	w := b.worker
	b.relay = &events.Relay{Log: b.store.Log(), Observer: observer, Timeout: w.DeliveryTimeout, AckWait: w.LeaseTTL, Metrics: w.Metrics, Logger: w.Logger}
	return nil
}

// relayEvents posts events until ctx ends, and starts again after each error. One worker posts them all, which keeps them in order.
func (b *bot) relayEvents(ctx context.Context) {
	for failures := 1; ; failures++ {
		began := time.Now()
		err := b.relay.Run(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > backoff.Restart.Longest {
			failures = 1
		}
		b.worker.Logger.Warn("events for the observer must wait; retrying", "error", err)
		_ = backoff.Restart.Sleep(ctx, failures)
	}
}

// eventBacklog counts the entries that the observer is behind, and each parked conversation as one.
// It is nil without an observer, or if NATS does not say.
func (b *bot) eventBacklog(ctx context.Context) *uint64 {
	if b.relay == nil {
		return nil
	}
	consumer, err := b.relay.Log.Observer(ctx)
	if err != nil || consumer == nil {
		return nil
	}
	parked, err := b.relay.Log.CountBookmarks(ctx)
	if err != nil {
		return nil
	}
	info := consumer.CachedInfo()
	return new(info.NumPending + uint64(info.NumAckPending) + parked)
}
