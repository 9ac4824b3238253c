package kv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// Buckets are the three buckets of one namespace. They are separate so that
// finishing a turn cannot erase the countdown of the next.
type Buckets struct{ counters, timers, leases *bucket }

// bucket is written through js and not through its handle, so that a client which groups writes gets these too.
type bucket struct {
	jetstream.KeyValue
	js     jetstream.JetStream
	prefix string // of the subjects to publish on
}

// Open finds the buckets, and creates those that are missing. Workers may call it together.
func Open(ctx context.Context, js jetstream.JetStream, namespace string, replicas int) (*Buckets, error) {
	ns, err := names.ParseNamespace(namespace)
	if err != nil {
		return nil, err
	}
	counters, countersErr := open(ctx, js, ns, "counters", replicas)
	timers, timersErr := open(ctx, js, ns, "timers", replicas)
	leases, leasesErr := open(ctx, js, ns, "leases", replicas)
	if err := cmp.Or(countersErr, timersErr, leasesErr); err != nil {
		return nil, err
	}
	return &Buckets{counters: counters, timers: timers, leases: leases}, nil
}

func open(ctx context.Context, js jetstream.JetStream, ns names.Namespace, name string, replicas int) (*bucket, error) {
	handle, err := js.KeyValue(ctx, ns.Bucket(name))
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		if _, err = js.CreateStream(ctx, stream.Bucket(ns, name, replicas)); err == nil || errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			handle, err = js.KeyValue(ctx, ns.Bucket(name))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("bucket %s: %w", ns.Bucket(name), err)
	}
	return &bucket{KeyValue: handle, js: js, prefix: stream.BucketSubject(js, ns.BucketKey(name, ""))}, nil
}

// update is the handle's Update.
func (b *bucket) update(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	if !validKey(key) {
		return 0, jetstream.ErrInvalidKey
	}
	header := nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(revision, 10)}}
	ack, err := b.js.PublishMsg(ctx, &nats.Msg{Subject: b.prefix + key, Header: header, Data: value})
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

func validKey(key string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-/_=."
	return key != "" && strings.Trim(key, allowed) == "" && strings.Trim(key, ".") == key
}

// Counter returns the counter under key.
func (b *Buckets) Counter(key string) *Cell[Counter] {
	return &Cell[Counter]{bucket: b.counters, key: key}
}

// Timer returns the timer under key.
func (b *Buckets) Timer(key string) *Cell[Timer] { return &Cell[Timer]{bucket: b.timers, key: key} }

// Lease returns the lease under key.
func (b *Buckets) Lease(key string) *Cell[Lease] { return &Cell[Lease]{bucket: b.leases, key: key} }
