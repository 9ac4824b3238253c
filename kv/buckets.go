package kv

import (
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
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

// Counter answers "is there news?" without a read of the log, and points to the last turn that is finished.
// It is defined beside the log, because the storage's checks hold the two against each other.
type Counter = journal.Counter

// Timer is a debounce window. It is spent once it is due, and is not deleted.
type Timer struct {
	// Version is the sequence of the message that opened the window.
	Version uint64    `json:"version"`
	Opened  time.Time `json:"opened"`
	Due     time.Time `json:"due"`
	// Why says in plain words how long a learned window is, and why.
	Why string `json:"why,omitempty"`
}

// Lease says which worker runs a conversation's turn. The expiry is part of
// the value because an Update drops a key's own TTL.
type Lease struct {
	// Holder is empty once the lease is released.
	Holder  string    `json:"holder"`
	Expires time.Time `json:"expires"`
}

func (l Lease) isFree(now time.Time) bool { return l.Holder == "" || !now.Before(l.Expires) }
