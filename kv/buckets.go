package kv

import (
	"encoding/json"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

type (
	// Namespace is the prefix of one bot's names in NATS.
	Namespace = names.Namespace
	// Key is a conversation's id as it is escaped in subjects.
	Key = names.Key
)

// Buckets are the three buckets of one namespace. They are separate so that
// finishing a turn cannot erase the countdown of the next.
type Buckets struct {
	JetStream jetstream.JetStream
	Namespace Namespace
}

// Counter returns the counter under key.
func (b Buckets) Counter(key Key) *Cell[Counter] {
	return &Cell[Counter]{buckets: b, bucket: "counters", key: key}
}

// Lease returns the lease under key.
func (b Buckets) Lease(key Key) *Cell[Lease] {
	return &Cell[Lease]{buckets: b, bucket: "leases", key: key}
}

// PutTimer replaces the timer under key. It waits for no answer, because nothing rests on a timer.
func (b Buckets) PutTimer(key Key, timer Timer) {
	data, _ := json.Marshal(timer) // No field can fail.
	subject := stream.BucketSubject(b.JetStream, b.Namespace.BucketKey("timers", key))
	_ = b.JetStream.Conn().Publish(subject, data)
}
