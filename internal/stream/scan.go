package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
)

const scanBatch = 1000

// emptyPulls is how many pulls may find nothing while the consumer counts more. One does if it meets an entry that is being replaced.
const emptyPulls = 5

const newConsumerTries = 9 // about a second

// Refusals of a consumer that the jetstream package has no name for.
const (
	codeNoTier            jetstream.ErrorCode = 10120
	codeInactiveThreshold jetstream.ErrorCode = 10153
)

// ErrGap means that core NATS dropped part of an answer.
var ErrGap = errors.New("part of a read was lost on the way")

// ErrEnough ends a scan early, and is no failure.
var ErrEnough = errors.New("the scan has gone far enough")

func unlessEnough(err error) error {
	if errors.Is(err, ErrEnough) {
		return nil
	}
	return err
}

// Visitor takes one entry of a scan. An error ends the scan.
type Visitor func(Stored) error

// Scan visits a stream's entries in order, through a consumer that
// lasts as long as the call. On a cluster it may be a moment behind.
func Scan(ctx context.Context, js jetstream.JetStream, stream string, config jetstream.ConsumerConfig, visit Visitor) error {
	return unlessEnough(scan(ctx, js, stream, config, scanBatch, visit))
}

func scan(ctx context.Context, js jetstream.JetStream, stream string, config jetstream.ConsumerConfig, batch int, visit Visitor) error {
	consumer, err := createScanner(ctx, js, stream, config)
	if err != nil {
		return fmt.Errorf("NATS did not start a read (%w)", err)
	}
	info := consumer.CachedInfo()
	defer deleteScanner(ctx, js, info)
	for seen, empty := uint64(0), 0; empty < emptyPulls && seen < info.NumPending; {
		before := seen
		var err error
		for try := range backoff.Storage.Tries(ctx) {
			err = errors.Join(ctx.Err(), fetch(ctx, js, info, batch, &seen, visit))
			// On a cluster, word of a new consumer may reach this connection's node after the answer that it exists.
			if !errors.Is(err, nats.ErrNoResponders) || seen > 0 || try == newConsumerTries {
				break
			}
		}
		if err == nil && seen == before {
			var ended bool
			if ended, err = hasEnded(ctx, consumer, seen); ended {
				return nil
			}
			empty++
		}
		if err != nil {
			return fmt.Errorf("a read broke off (%w)", err)
		}
	}
	return nil
}

// createScanner asks for the cheapest consumer, and gives way to each limit that refuses it.
func createScanner(ctx context.Context, js jetstream.JetStream, stream string, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*limits.NATSTimeout)
	defer cancel()
	config.AckPolicy = jetstream.AckNonePolicy
	config.MemoryStorage, config.Replicas, config.InactiveThreshold = true, 1, 30*time.Second
	for tries := 1; ; tries++ {
		consumer, err := js.CreateConsumer(ctx, stream, config)
		switch code := ErrorCode(err); {
		case code == codeNoTier && config.Replicas == 1:
			// The account has a tier only for as many replicas as the stream has.
			found, lookErr := js.Stream(ctx, stream)
			if lookErr != nil || found.CachedInfo().Config.Replicas == 1 {
				return nil, errors.Join(err, lookErr)
			}
			config.Replicas = found.CachedInfo().Config.Replicas
		case code == codeInactiveThreshold && config.InactiveThreshold != 0:
			config.InactiveThreshold = 0 // It then has the stream's limit.
		case code == jetstream.JSErrCodeMaximumConsumersLimit:
			// Another scan may be about to end.
			if backoff.Storage.Sleep(ctx, tries) != nil {
				return nil, fmt.Errorf("%w; a read needs a consumer of its own, so raise the limit", err)
			}
		default:
			return consumer, err
		}
	}
}

func deleteScanner(ctx context.Context, js jetstream.JetStream, scanner *jetstream.ConsumerInfo) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limits.NATSTimeout)
	defer cancel()
	_ = js.DeleteConsumer(ctx, scanner.Stream, scanner.Name) // It expires otherwise.
}

// fetch visits entries only once their pull has ended, so a visitor may itself read.
func fetch(ctx context.Context, js jetstream.JetStream, consumer *jetstream.ConsumerInfo, size int, seen *uint64, visit Visitor) error {
	entries, pullErr := pull(ctx, js, consumer, size)
	for _, msg := range entries {
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		*seen++
		if meta.Sequence.Consumer != *seen {
			return ErrGap
		}
		entry := Stored{Subject: msg.Subject, Seq: meta.Sequence.Stream, Time: meta.Timestamp, Header: msg.Header, Data: msg.Data}
		if err := visit(entry); err != nil {
			return err
		}
	}
	return pullErr
}

// hasEnded reports whether a pull found nothing because the remaining entries have been removed meanwhile.
func hasEnded(ctx context.Context, consumer jetstream.Consumer, seen uint64) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	info, err := consumer.Info(ctx)
	if err != nil {
		return false, err
	}
	if info.Delivered.Consumer != seen {
		return false, ErrGap
	}
	return info.NumPending == 0, nil
}
