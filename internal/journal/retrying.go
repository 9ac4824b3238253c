package journal

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// Retrying is an entry in the index of replies that wait for another attempt, which is kept among
// the counters. It is only an index: the conversation's log says whether the reply still waits.
type Retrying struct {
	Seq   uint64 // of this entry
	Key   names.Key
	Reply uint64
}

// AddRetrying notes that the reply at a sequence waits for another attempt.
func (l Log) AddRetrying(ctx context.Context, key names.Key, reply uint64) error {
	subject := stream.BucketSubject(l.JetStream, l.Namespace.Retrying(key))
	_, err := stream.Publish(ctx, l.JetStream, &nats.Msg{Subject: subject, Data: strconv.AppendUint(nil, reply, 10)})
	return err
}

// RemoveRetrying takes a conversation out of the index.
func (l Log) RemoveRetrying(ctx context.Context, key names.Key) error {
	return stream.Call(ctx, l.JetStream, "STREAM.PURGE."+l.counters(), fmt.Sprintf(`{"filter":%q}`, l.Namespace.Retrying(key)))
}

// RemoveStale removes an entry that the log does not bear out. A newer one of the same conversation stays.
func (l Log) RemoveStale(ctx context.Context, r Retrying) error {
	return stream.Call(ctx, l.JetStream, "STREAM.PURGE."+l.counters(), fmt.Sprintf(`{"filter":%q,"seq":%d}`, l.Namespace.Retrying(r.Key), r.Seq+1))
}

// CountRetrying returns the size of the index.
func (l Log) CountRetrying(ctx context.Context) (uint64, error) {
	return stream.CountSubjects(ctx, l.JetStream, l.counters(), l.Namespace.Retrying(names.Any))
}

// Retrying returns a conversation's entry, or the zero one.
func (l Log) Retrying(ctx context.Context, key names.Key) (Retrying, error) {
	stored, err := stream.AskLeader(ctx, l.JetStream, l.counters(), stream.Query{LastFor: l.Namespace.Retrying(key)})
	return l.retrying(stored), err
}

// AllRetrying returns the whole index.
func (l Log) AllRetrying(ctx context.Context) (map[names.Key]Retrying, error) {
	all := map[names.Key]Retrying{}
	config := jetstream.ConsumerConfig{FilterSubject: l.Namespace.Retrying(names.Any)}
	err := stream.Scan(ctx, l.JetStream, l.counters(), config, func(stored stream.Stored) error {
		r := l.retrying(stored)
		all[r.Key] = r
		return nil
	})
	return all, err
}

func (l Log) retrying(stored stream.Stored) Retrying {
	reply, _ := strconv.ParseUint(string(stored.Data), 10, 64) // One that is unreadable is listed last.
	return Retrying{Seq: stored.Seq, Key: names.Key(strings.TrimPrefix(stored.Subject, l.Namespace.Retrying(""))), Reply: reply}
}

func (l Log) counters() string { return l.Namespace.BucketStream("counters") }
