package pipeline

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/pipeline/internal/outbound/events"
	"github.com/turngate/turngate/pipeline/internal/outbound/webhook"
)

// consumerTries lets start-up outlast an election, or another worker that creates the same consumer.
const consumerTries = 6

// connectObserver creates the observer's consumer before the bot takes input, so that the first message has its event.
func (b *bot) connectObserver(ctx context.Context, p *process) error {
	if b.config.EventsURL == "" {
		return nil
	}
	observer, err := webhook.New(p.client, b.config.EventsURL, b.config.WebhookSecret)
	if err != nil {
		return err
	}
	w := b.worker
	b.relay = &events.Relay{Log: b.store.Log(), Observer: observer, Timeout: w.DeliveryTimeout, AckWait: w.LeaseTTL, Metrics: w.Metrics, Logger: w.Logger}
	for try := range backoff.Restart.Tries(ctx) {
		_, err = b.relay.Log.ProvideObserver(ctx, b.relay.AckWait)
		if err == nil {
			return nil
		}
		if try == consumerTries {
			break
		}
	}
	if stream.ErrorCode(err) == jetstream.JSErrCodeMaximumConsumersLimit {
		return fmt.Errorf("TURNGATE_EVENTS_URL needs a consumer of its own (%w); raise the account's limit on consumers by one", err)
	}
	return fmt.Errorf("create the consumer for TURNGATE_EVENTS_URL: %w; check that NATS is up, and the user's permissions", err)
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

// eventBacklog counts the entries that the observer is behind. It is nil without an observer, or if NATS does not say.
func (b *bot) eventBacklog(ctx context.Context) *uint64 {
	if b.relay == nil {
		return nil
	}
	consumer, err := b.relay.Log.Observer(ctx)
	if err != nil || consumer == nil {
		return nil
	}
	info := consumer.CachedInfo()
	return new(info.NumPending + uint64(info.NumAckPending))
}
