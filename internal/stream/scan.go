package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
)

const scanBatch = 1000

// ErrGap means that core NATS dropped part of an answer.
var ErrGap = errors.New("part of a read was lost on the way")

// Visitor takes one entry of a scan.
type Visitor func(jetstream.Msg, *jetstream.MsgMetadata) error

// Scan visits a stream's entries in order, through a consumer that
// lasts as long as the call. On a cluster it may be a moment behind.
func Scan(ctx context.Context, js jetstream.JetStream, stream string, config jetstream.ConsumerConfig, visit Visitor) error {
	config.AckPolicy = jetstream.AckNonePolicy
	config.MemoryStorage, config.Replicas, config.InactiveThreshold = true, 1, 30*time.Second
	creating, cancel := context.WithTimeout(ctx, 2*limits.NATSTimeout)
	defer cancel()
	consumer, err := js.CreateConsumer(creating, stream, config)
	if err != nil {
		return fmt.Errorf("NATS did not start a read (%w)", err)
	}
	info := consumer.CachedInfo()
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limits.NATSTimeout)
		defer cancel()
		_ = js.DeleteConsumer(ctx, info.Stream, info.Name) // It expires otherwise.
	}()
	for seen, more := uint64(0), true; more && seen < info.NumPending; {
		before := seen
		if err := errors.Join(ctx.Err(), fetch(consumer, &seen, visit)); err != nil {
			return fmt.Errorf("a read broke off (%w)", err)
		}
		more = seen > before
	}
	return nil
}

func fetch(consumer jetstream.Consumer, seen *uint64, visit Visitor) error {
	batch, err := consumer.FetchNoWait(scanBatch)
	if err != nil {
		return err
	}
	for msg := range batch.Messages() {
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		if *seen++; meta.Sequence.Consumer != *seen {
			return ErrGap
		}
		if err := visit(msg, meta); err != nil {
			return err
		}
	}
	return batch.Error()
}
