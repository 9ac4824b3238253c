package stream

import (
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Bucket describes one of [names.Buckets] as the stream that it is, because only so can its revisions start
// from the time. A revision that a worker remembers from a deleted bucket then matches nothing in the new one.
func Bucket(ns names.Namespace, name string, replicas int) jetstream.StreamConfig {
	config := jetstream.StreamConfig{
		Name: ns.BucketStream(name), Subjects: []string{ns.BucketKey(name, names.All)}, Replicas: replicas,
		MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, AllowRollup: true, AllowDirect: true, DenyDelete: true,
		Metadata: map[string]string{LayoutKey: strconv.Itoa(Layout)},
		FirstSeq: uint64(time.Now().UnixMicro()),
	}
	// Timers and leases matter for seconds, so they stay off the disk. A lost
	// counter costs a read of its whole conversation, so counters do not.
	if name != "counters" {
		config.Storage, config.MaxAge = jetstream.MemoryStorage, limits.LeaseTTL
	}
	return config
}
