package store

import (
	"context"
	"errors"
	"math"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
)

// provideConsumer keeps whatever an operator has set on a consumer that exists, but for its AckWait.
func (s *Store) provideConsumer(ctx context.Context, starting bool) (jetstream.Consumer, error) {
	chat := s.config.Namespace.ChatStream()
	consumer, err := s.js.Consumer(ctx, chat, names.Consumer)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return s.createConsumer(ctx)
	}
	if err != nil || !starting || consumer.CachedInfo().Config.AckWait == s.config.AckWait {
		return consumer, err
	}
	config := consumer.CachedInfo().Config
	config.AckWait = s.config.AckWait
	return s.js.CreateOrUpdateConsumer(ctx, chat, config)
}

func (s *Store) createConsumer(ctx context.Context) (jetstream.Consumer, error) {
	config := jetstream.ConsumerConfig{
		Durable:     names.Consumer,
		Description: "A message is unacknowledged here until its turn is over",
		AckPolicy:   jetstream.AckExplicitPolicy,
		AckWait:     s.config.AckWait,
	}
	config.MaxAckPending = s.ackPendingLimit(ctx, config)
	return s.js.CreateOrUpdateConsumer(ctx, s.config.Namespace.ChatStream(), config)
}

// ackPendingLimit is the tightest max_ack_pending of the server, the account and the stream, or -1.
// The consumer gets no cap of turngate's own, since waiting conversations would then hold up all others.
//
// A server names its limit only in a refusal. So this asks for too much, in an update of the consumer that does not exist yet.
func (s *Store) ackPendingLimit(ctx context.Context, config jetstream.ConsumerConfig) int {
	limit := -1
	for config.MaxAckPending = math.MaxInt32; ; config.MaxAckPending = limit {
		_, err := s.js.UpdateConsumer(ctx, s.config.Namespace.ChatStream(), config)
		named, _ := strconv.Atoi(limitIn(err, "max ack pending"))
		if named <= 0 || named >= config.MaxAckPending {
			return limit
		}
		limit = named
	}
}
