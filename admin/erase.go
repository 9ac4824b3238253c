package admin

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/kv"
)

// frozenWorkerWait is above the default lease.
const frozenWorkerWait = 15 * time.Second

// Erase stops a conversation, and overwrites its log, uploads, state, wake-up, aliases, replies, failures and bucket keys.
// On an embedded server, that includes what retention has removed. An observer is told.
// Erasing one that does not exist is no error. After an error, call it again.
func (a *Admin) Erase(ctx context.Context, conversation string) error {
	key, err := keyOf(conversation)
	if err != nil {
		return err
	}
	// The reset ends all that is pending, sends nothing that waits, and keeps a turn that starts during the erase from
	// copying the history. The erase goes on if it cannot be stored, since it may be needed to free a full store.
	if reset, err := intake.Direct(a.log).Control(ctx, conversation, journal.Control{Kind: journal.Reset, All: true}); err == nil {
		a.awaitIdle(ctx, key, reset.Seq)
	}
	if err := a.callOffPrepare(ctx, key); err != nil {
		return unavailable(err)
	}
	err = errors.Join(
		a.log.KeepRelayedIDs(ctx, key),
		stream.Erase(ctx, a.js, stream.Matching(a.ns.ChatStream(), a.ns.Alarm(key))),
		stream.Erase(ctx, a.js, stream.Matching(a.ns.ChatStream(), a.ns.Chat(key))),
		stream.Erase(ctx, a.js, a.log.QueueEntries(key)),
		stream.Erase(ctx, a.js, a.log.Uploaded(key, names.Any)),
		stream.Erase(ctx, a.js, stream.Matching(a.ns.ChatStream(), a.ns.Parked(key))),
		stream.Erase(ctx, a.js, stream.Matching(a.ns.ChatStream(), a.ns.Alias(names.Any, key))),
		stream.Erase(ctx, a.js, stream.Matching(a.ns.ReplyStream(), a.ns.Reply(key))),
		stream.Erase(ctx, a.js, stream.Matching(a.ns.FailureStream(), a.ns.Failure(key, "*"))),
		a.purge(ctx, a.ns.BucketStream("counters"), a.ns.Retrying(key)),
		a.log.AddErasure(ctx, key), // It comes last, so that no event of what was erased can follow it.
	)
	for _, bucket := range names.Buckets {
		err = errors.Join(err, a.purge(ctx, a.ns.BucketStream(bucket), a.ns.BucketKey(bucket, key)))
	}
	return unavailable(err)
}

// callOffPrepare decides a prepare that no worker has, so that none that wakes later writes its documents.
func (a *Admin) callOffPrepare(ctx context.Context, key names.Key) error {
	log := ledger.New(ledger.Budget{})
	// A log that cannot be read must still be erased.
	if a.log.WalkTurn(ctx, key, 0, log.Apply) != nil || log.Prepare == nil {
		return nil //nolint:nilerr // See above.
	}
	documents, err := gate.New(a.js, gate.Config{Namespace: string(a.ns)})
	if err == nil {
		_, err = documents.Decide(ctx, log.Ballot(key), nil)
	}
	return err
}

// awaitIdle waits briefly for a worker to act on the reset, so that it writes nothing after the erase.
//
// One that does not act is fenced by the log: its next append is refused. That leaves a worker that has frozen just after
// a commit, and would still send the reply. It gives up with its lease, so a lease that stands still is waited out.
func (a *Admin) awaitIdle(ctx context.Context, key names.Key, reset uint64) {
	ctx, cancel := context.WithTimeout(ctx, frozenWorkerWait)
	defer cancel()
	patience := time.Now().Add(limits.NATSTimeout)
	first, _ := readBucket[kv.Lease](ctx, a, "leases", key)
	for tries := 1; backoff.Storage.Sleep(ctx, tries) == nil; tries++ {
		counter, _ := readBucket[kv.Counter](ctx, a, "counters", key)
		lease, err := readBucket[kv.Lease](ctx, a, "leases", key)
		idle := err == nil && lease.Holder == "" && counter.Through >= reset
		mayBeFrozen := lease.Holder != "" && lease.Expires.Equal(first.Expires) && time.Now().Before(lease.Expires)
		if idle || time.Now().After(patience) && !mayBeFrozen {
			return
		}
	}
}

// purge erases a key of a bucket. A bucket refuses to delete single entries.
func (a *Admin) purge(ctx context.Context, name, subject string) error {
	limited, cancel := context.WithTimeout(ctx, 5*limits.NATSTimeout)
	defer cancel()
	bucket, err := a.js.Stream(limited, name)
	if err == nil {
		err = bucket.Purge(limited, jetstream.WithPurgeSubject(subject))
	}
	if err != nil {
		return err
	}
	return stream.Overwrite(ctx, a.js, stream.Matching(name, subject))
}
