package gate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

const scanBatch = 2000

// scan visits records in order, without their contents, through a consumer that
// lasts as long as the call. On a cluster it may be a moment behind.
func (a archive) scan(ctx context.Context, config jetstream.ConsumerConfig, visit func(path string, r record)) error {
	config.HeadersOnly, config.AckPolicy = true, jetstream.AckNonePolicy
	config.MemoryStorage, config.Replicas, config.InactiveThreshold = true, 1, 30*time.Second
	creating, cancel := context.WithTimeout(ctx, 2*limits.NATSTimeout)
	defer cancel()
	consumer, err := a.js.CreateConsumer(creating, a.namespace.DocumentStream(), config)
	if err != nil {
		return unavailable(fmt.Errorf("NATS did not start a read (%w)", err))
	}
	info := consumer.CachedInfo()
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limits.NATSTimeout)
		defer cancel()
		_ = a.js.DeleteConsumer(ctx, info.Stream, info.Name) // It expires otherwise.
	}()
	for seen, more := uint64(0), true; more && seen < info.NumPending; {
		before := seen
		if err := errors.Join(ctx.Err(), fetch(consumer, &seen, visit)); err != nil {
			return unavailable(fmt.Errorf("a read broke off (%w)", err))
		}
		more = seen > before
	}
	return nil
}

func fetch(consumer jetstream.Consumer, seen *uint64, visit func(path string, r record)) error {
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
			return errors.New("part of it was lost on the way")
		}
		r, err := decode(meta.Sequence.Stream, msg.Headers(), nil)
		if err != nil {
			return err
		}
		visit(names.DocumentPath(msg.Subject()), r)
	}
	return batch.Error()
}

// trail is the subjects of documents' versions and refusals.
func (a archive) trail(at names.Path) []string {
	return []string{a.namespace.Document(at), a.namespace.Refusals(at)}
}
