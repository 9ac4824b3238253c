package admin

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/kv"
)

var settleBackoff = backoff.Curve{First: 10 * time.Millisecond, Longest: 200 * time.Millisecond}

// Erase stops a conversation, and removes its log, replies, failures and bucket
// keys. Erasing one that does not exist is no error.
func (a *Admin) Erase(ctx context.Context, conversation string) error {
	key, err := keyOf(conversation)
	if err != nil {
		return err
	}
	// The erase goes on if the stop fails, since it may be needed to free a full store.
	if stop, err := intake.Direct(a.log).Control(ctx, conversation, journal.Control{Kind: journal.Stop}); err == nil {
		a.awaitIdle(ctx, key, stop.Seq)
	}
	err = errors.Join(
		a.purge(ctx, a.ns.ChatStream(), a.ns.Chat(key)),
		a.purge(ctx, a.ns.ReplyStream(), a.ns.Reply(key)),
		a.purge(ctx, a.ns.FailureStream(), a.ns.Failure(key, "*")),
	)
	for _, bucket := range names.Buckets {
		err = errors.Join(err, a.purge(ctx, a.ns.BucketStream(bucket), a.ns.BucketKey(bucket, key)))
	}
	return unavailable(err)
}

// awaitIdle waits briefly for a worker to act on the stop, so that it writes nothing after the purge.
func (a *Admin) awaitIdle(ctx context.Context, key names.Key, stop uint64) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	for tries := 1; settleBackoff.Sleep(ctx, tries) == nil; tries++ {
		counter, _ := readBucket[kv.Counter](ctx, a, "counters", key)
		if lease, err := readBucket[kv.Lease](ctx, a, "leases", key); err == nil && lease.Holder == "" && counter.Through >= stop {
			return
		}
	}
}

func (a *Admin) purge(ctx context.Context, name, subject string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*limits.NATSTimeout)
	defer cancel()
	stream, err := a.js.Stream(ctx, name)
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject(subject))
}
