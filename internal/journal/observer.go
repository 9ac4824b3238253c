package journal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// erasureKind marks an entry that waits to tell the observer of an erase. It has no body, and belongs to no
// conversation's log. The key is in a header, because NATS's index would keep a subject after the entry is overwritten.
const (
	erasureKind  = "erasure"
	erasedHeader = "Turngate-Erased"
)

// unobserved has the kinds of entry that never make an event.
var unobserved = []string{
	Discard{}.kind(), Attempt{}.kind(), Claim{}.kind(), Prepare{}.kind(), Memory{}.kind(), Resend{}.kind(), Wake{}.kind(), Say{}.kind(),
	string(Typing), string(Stop), string(Reset), string(Deliver),
}

// ObservedKey returns the conversation that an entry may make events for, or "" if its subject and header rule that out.
func (l Log) ObservedKey(subject string, header nats.Header) names.Key {
	key, err := l.Namespace.ChatKey(subject)
	if subject == l.Namespace.Erasures() {
		key, err = names.ParseKey(header.Get(erasedHeader))
	}
	if err != nil || slices.Contains(unobserved, header.Get(kindHeader)) {
		return ""
	}
	return key
}

// Observer returns the observer's consumer, or nil if the namespace has none.
func (l Log) Observer(ctx context.Context) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	consumer, err := l.JetStream.Consumer(ctx, l.Namespace.ChatStream(), names.Observer)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, nil
	}
	return consumer, stream.Translate(err)
}

// CreateObserver creates the observer's consumer, to start after a sequence. One that exists is left as it is.
func (l Log) CreateObserver(ctx context.Context, after uint64) error {
	ctx, cancel := context.WithTimeout(ctx, 2*limits.NATSTimeout)
	defer cancel()
	// MaxAckPending is left to NATS, which takes 1,000 or the account's cap. It bounds what a worker holds.
	_, err := l.JetStream.CreateConsumer(ctx, l.Namespace.ChatStream(), jetstream.ConsumerConfig{
		Durable:       names.Observer,
		Description:   "An entry is unacknowledged here until EVENTS_URL has taken its events",
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:   after + 1,
		AckPolicy:     jetstream.AckExplicitPolicy,
		HeadersOnly:   true,
	})
	if errors.Is(err, jetstream.ErrConsumerExists) {
		return nil
	}
	return err
}

// OpenObserver returns the observer's consumer for a relay. It keeps whatever an operator has set, but for its AckWait.
func (l Log) OpenObserver(ctx context.Context, ackWait time.Duration) (jetstream.Consumer, error) {
	consumer, err := l.Observer(ctx)
	if err != nil || consumer == nil {
		return nil, cmp.Or[error](err, jetstream.ErrConsumerNotFound)
	}
	config := consumer.CachedInfo().Config
	if config.AckWait == ackWait {
		return consumer, nil
	}
	config.AckWait = ackWait
	ctx, cancel := context.WithTimeout(ctx, 2*limits.NATSTimeout)
	defer cancel()
	return l.JetStream.UpdateConsumer(ctx, l.Namespace.ChatStream(), config)
}

// RewindObserver moves the observer's consumer back if the stream has lost entries that it had
// passed. It would otherwise skip the new entries that take their sequences.
func (l Log) RewindObserver(ctx context.Context) error {
	consumer, err := l.Observer(ctx)
	if err != nil || consumer == nil {
		return err
	}
	info := consumer.CachedInfo()
	state, err := stream.State(ctx, l.JetStream, info.Stream)
	if err != nil || info.Delivered.Stream <= state.LastSeq {
		return err
	}
	config := info.Config
	config.DeliverPolicy = jetstream.DeliverByStartSequencePolicy
	config.OptStartSeq = min(info.AckFloor.Stream, state.LastSeq) + 1
	if err := l.JetStream.DeleteConsumer(ctx, info.Stream, info.Name); err != nil {
		return err
	}
	_, err = l.JetStream.CreateConsumer(ctx, info.Stream, config)
	return err
}

// AddErasure records for the observer that a conversation has been erased. Without an observer it stores nothing.
func (l Log) AddErasure(ctx context.Context, key names.Key) error {
	consumer, err := l.Observer(ctx)
	if err != nil {
		return err
	}
	if consumer == nil {
		return stream.Erase(ctx, l.JetStream, l.bookmarks(key)) // No relay is left to remove it.
	}
	header := stream.Stamp(nats.Header{kindHeader: {erasureKind}, erasedHeader: {string(key)}})
	_, err = stream.Publish(ctx, l.JetStream, &nats.Msg{Subject: l.Namespace.Erasures(), Header: header})
	return err
}

// RemoveErasure overwrites the erasure at seq, and the bookmarks that have been removed, so that the conversation's id is no longer stored.
func (l Log) RemoveErasure(ctx context.Context, key names.Key, seq uint64) error {
	if err := l.OverwriteBookmarks(ctx, key); err != nil {
		return err
	}
	return stream.Erase(ctx, l.JetStream, l.erasures(seq, seq))
}

// removeOrphanedErasures overwrites the erasures if the consumer that they were waiting for has been deleted.
func (l Log) removeOrphanedErasures(ctx context.Context) error {
	last, err := l.last(ctx, l.Namespace.Erasures())
	if err != nil || last.Seq == 0 {
		return err
	}
	if consumer, err := l.Observer(ctx); err != nil || consumer != nil {
		return err
	}
	return stream.Erase(ctx, l.JetStream, l.erasures(1, last.Seq))
}

func (l Log) erasures(from, through uint64) stream.Selection {
	return stream.Selection{Stream: l.Namespace.ChatStream(), Filter: l.Namespace.Erasures(), From: from, Through: through}
}
