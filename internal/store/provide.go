package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

var errNoLeader = errors.New("it has no leader")

// streams have no limits of age or size, which would drop pending messages blindly.
func (c Config) streams() []jetstream.StreamConfig {
	ns := c.Namespace
	streams := []jetstream.StreamConfig{
		{Name: ns.ChatStream(), Subjects: []string{ns.Chat(names.All)}, Description: "Messages, outcomes and receipts, a subject for each conversation"},
		{Name: ns.ReplyStream(), Subjects: []string{ns.Reply(names.All)}, Description: "Committed replies"},
		{Name: ns.FailureStream(), Subjects: []string{ns.Failure("*", "*")}, Description: "Failed turns and deliveries"},
		{Name: ns.DocumentStream(), Subjects: []string{ns.Document(names.AllPaths), ns.Refusals(names.AllPaths)}, Description: "Versions, reservations and refusals of documents"},
	}
	// No conversation reaches this. Having the limit halves the blocks that NATS
	// stores, and it loads a whole one for an entry that is not in its cache.
	streams[0].MaxMsgsPerSubject = 1 << 50
	for i := range streams {
		s := &streams[i]
		s.Replicas, s.Duplicates, s.Discard, s.AllowDirect = c.Replicas, c.DedupeWindow, jetstream.DiscardNew, true
		s.Metadata = map[string]string{stream.FormatKey: strconv.Itoa(stream.BaseFormat)}
	}
	return streams
}

func (s *Store) provideStream(ctx context.Context, want jetstream.StreamConfig, starting bool) (*jetstream.StreamInfo, error) {
	stream, err := s.js.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = s.js.CreateStream(ctx, want)
	}
	if err != nil {
		return nil, err
	}
	info := stream.CachedInfo()
	if info.Cluster != nil && info.Cluster.Leader == "" {
		return nil, errNoLeader
	}
	if err := compatible(info.Config, want); err != nil || !starting {
		return info, err
	}
	return info, s.adjust(ctx, info.Config, want)
}

func compatible(have, want jetstream.StreamConfig) error {
	switch format, _ := strconv.Atoi(have.Metadata[stream.FormatKey]); {
	case format == 0 || !slices.Equal(have.Subjects, want.Subjects):
		return mistake("it exists, but was not made for this namespace; choose another TURNGATE_NAMESPACE")
	case format > stream.Format:
		return mistake(fmt.Sprintf("it has format %d, and this turngate reads up to %d; upgrade turngate", format, stream.Format))
	}
	return nil
}

// adjust keeps whatever else an operator has set. It leaves replicas alone too,
// so that one worker with the default cannot undo a cluster's.
func (s *Store) adjust(ctx context.Context, have, want jetstream.StreamConfig) error {
	if have.Replicas != want.Replicas {
		s.logger.Warn("TURNGATE_REPLICAS applies only to new streams; change this one with `nats stream edit`",
			"stream", have.Name, "replicas", have.Replicas)
	}
	if have.MaxAge > 0 {
		want.Duplicates = min(want.Duplicates, have.MaxAge)
	}
	if have.Duplicates == want.Duplicates {
		return nil
	}
	have.Duplicates = want.Duplicates
	_, err := s.js.UpdateStream(ctx, have)
	return err
}

func (s *Store) provideConsumer(ctx context.Context, starting bool) (jetstream.Consumer, error) {
	stream := s.config.Namespace.ChatStream()
	consumer, err := s.js.Consumer(ctx, stream, names.Consumer)
	if errors.Is(err, jetstream.ErrConsumerNotFound) || err == nil && starting && consumer.CachedInfo().Config.AckWait != s.config.AckWait {
		return s.js.CreateOrUpdateConsumer(ctx, stream, jetstream.ConsumerConfig{
			Durable:     names.Consumer,
			Description: "A message is unacknowledged here until its turn is over",
			AckPolicy:   jetstream.AckExplicitPolicy,
			AckWait:     s.config.AckWait,
			// With a cap, waiting conversations would hold up all others.
			MaxAckPending: -1,
		})
	}
	return consumer, err
}

// Remove deletes a namespace's streams and buckets. Its workers must have stopped, or they create them again.
func Remove(ctx context.Context, conn *nats.Conn, ns names.Namespace) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	var streams []string
	for _, config := range (Config{Namespace: ns}).streams() {
		streams = append(streams, config.Name)
	}
	for _, bucket := range names.Buckets {
		streams = append(streams, ns.BucketStream(bucket))
	}
	for _, name := range streams {
		if failed := js.DeleteStream(ctx, name); failed != nil && !errors.Is(failed, jetstream.ErrStreamNotFound) {
			err = errors.Join(err, fmt.Errorf("%w; remove it with `nats stream rm %s`", failed, name))
		}
	}
	return err
}
