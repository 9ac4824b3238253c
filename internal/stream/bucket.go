package stream

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Bucket describes one of [names.Buckets] as a stream, because only a stream's settings can start its revisions
// at the current time. A revision that a worker remembers from a deleted bucket then matches nothing in the new one.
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

// AskReplica returns the sequence and the data of a subject's last entry, or the zero entry. The replica may be behind.
func AskReplica(ctx context.Context, js jetstream.JetStream, stream, subject string) (Stored, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	answer, err := js.Conn().RequestWithContext(ctx, APISubject(js, "DIRECT.GET."+stream+"."+subject), nil)
	if err != nil {
		return Stored{}, Translate(err)
	}
	switch answer.Header.Get("Status") {
	case "":
		seq, err := strconv.ParseUint(answer.Header.Get(jetstream.SequenceHeader), 10, 64)
		return Stored{Seq: seq, Data: answer.Data}, err
	case "404":
		return Stored{}, nil
	}
	return Stored{}, fmt.Errorf("NATS refused a read of %s: %s", stream, answer.Header.Get("Description"))
}

// LoadJSON asks the leader for the value and the sequence of a subject's last entry. One that is missing or unreadable is zero.
func LoadJSON[T any](ctx context.Context, js jetstream.JetStream, stream, subject string) (T, uint64, error) {
	stored, err := AskLeader(ctx, js, stream, Query{LastFor: subject})
	return JSONOrZero[T](stored.Data), stored.Seq, err
}

// JSONOrZero decodes a bucket's value. A delete marker has none, and an operator may have put anything there.
func JSONOrZero[T any](data []byte) T {
	var value, zero T
	if json.Unmarshal(data, &value) != nil {
		return zero
	}
	return value
}

// SwapJSON stores a value under a bucket's subject if that is still at a revision, and returns the new one.
func SwapJSON(ctx context.Context, js jetstream.JetStream, subject string, value any, revision uint64) (uint64, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return 0, err
	}
	header := nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(revision, 10)}}
	ack, err := Publish(ctx, js, &nats.Msg{Subject: BucketSubject(js, subject), Header: header, Data: data})
	return ack.Sequence, err
}

// BucketSubject is where to publish for a bucket to store a value under subject.
// A leaf node lets such a write through only under its domain's prefix.
func BucketSubject(js jetstream.JetStream, subject string) string {
	if APISubject(js, "") == jetstream.DefaultAPIPrefix {
		return subject
	}
	return APISubject(js, subject)
}
