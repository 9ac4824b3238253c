package kv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// Buckets are the three buckets of one namespace. They are separate so that
// finishing a turn cannot erase the countdown of the next.
type Buckets struct{ counters, timers, leases jetstream.KeyValue }

// Open finds the buckets, and creates those that are missing. Workers may call it together.
func Open(ctx context.Context, js jetstream.JetStream, namespace string, replicas int) (*Buckets, error) {
	ns, err := names.ParseNamespace(namespace)
	if err != nil {
		return nil, err
	}
	// Timers and leases matter for seconds, so they stay off the disk. A lost
	// counter costs a read of its whole conversation, so counters do not.
	inMemory := jetstream.StreamConfig{Replicas: replicas, Storage: jetstream.MemoryStorage, MaxAge: limits.LeaseTTL}
	counters, countersErr := open(ctx, js, ns, "counters", jetstream.StreamConfig{Replicas: replicas})
	timers, timersErr := open(ctx, js, ns, "timers", inMemory)
	leases, leasesErr := open(ctx, js, ns, "leases", inMemory)
	if err := cmp.Or(countersErr, timersErr, leasesErr); err != nil {
		return nil, err
	}
	return &Buckets{counters: counters, timers: timers, leases: leases}, nil
}

// open creates a bucket as the stream that it is, because only so can its revisions start from
// the time. A revision that a worker remembers from a deleted bucket then matches nothing in the new one.
func open(ctx context.Context, js jetstream.JetStream, ns names.Namespace, name string, config jetstream.StreamConfig) (jetstream.KeyValue, error) {
	bucket, err := js.KeyValue(ctx, ns.Bucket(name))
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		config.Name, config.Subjects = ns.BucketStream(name), []string{ns.BucketKey(name, names.All)}
		config.MaxMsgsPerSubject, config.Discard = 1, jetstream.DiscardNew
		config.AllowRollup, config.AllowDirect, config.DenyDelete = true, true, true
		config.Metadata = map[string]string{stream.FormatKey: strconv.Itoa(stream.BaseFormat)}
		config.FirstSeq = uint64(time.Now().UnixMicro())
		if _, err = js.CreateStream(ctx, config); err == nil || errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			bucket, err = js.KeyValue(ctx, ns.Bucket(name))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("bucket %s: %w", ns.Bucket(name), err)
	}
	return bucket, nil
}

// Counter returns the counter under key.
func (b *Buckets) Counter(key string) *Cell[Counter] {
	return &Cell[Counter]{bucket: b.counters, key: key}
}

// Timer returns the timer under key.
func (b *Buckets) Timer(key string) *Cell[Timer] { return &Cell[Timer]{bucket: b.timers, key: key} }

// Lease returns the lease under key.
func (b *Buckets) Lease(key string) *Cell[Lease] { return &Cell[Lease]{bucket: b.leases, key: key} }
