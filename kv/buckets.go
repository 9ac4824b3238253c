package kv

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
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
	var b Buckets
	// Timers and leases matter for seconds, so they stay off the disk. A lost
	// counter costs a read of its whole conversation, so counters do not.
	for _, bucket := range []struct {
		handle *jetstream.KeyValue
		config jetstream.KeyValueConfig
	}{
		{&b.counters, jetstream.KeyValueConfig{Bucket: ns.Bucket("counters")}},
		{&b.timers, jetstream.KeyValueConfig{Bucket: ns.Bucket("timers"), Storage: jetstream.MemoryStorage, TTL: limits.LeaseTTL}},
		{&b.leases, jetstream.KeyValueConfig{Bucket: ns.Bucket("leases"), Storage: jetstream.MemoryStorage, TTL: limits.LeaseTTL}},
	} {
		bucket.config.Replicas = replicas
		bucket.config.Metadata = map[string]string{"turngate.format": "1"}
		if *bucket.handle, err = findOrCreate(ctx, js, bucket.config); err != nil {
			return nil, fmt.Errorf("bucket %s: %w", bucket.config.Bucket, err)
		}
	}
	return &b, nil
}

func findOrCreate(ctx context.Context, js jetstream.JetStream, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	bucket, err := js.KeyValue(ctx, config.Bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return js.CreateKeyValue(ctx, config)
	}
	return bucket, err
}

// Counter returns the counter under key.
func (b *Buckets) Counter(key string) *Cell[Counter] {
	return &Cell[Counter]{bucket: b.counters, key: key}
}

// Timer returns the timer under key.
func (b *Buckets) Timer(key string) *Cell[Timer] { return &Cell[Timer]{bucket: b.timers, key: key} }

// Lease returns the lease under key.
func (b *Buckets) Lease(key string) *Cell[Lease] { return &Cell[Lease]{bucket: b.leases, key: key} }
