package journal

import (
	"context"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

const (
	replyHeader    = "Turngate-Reply"
	receiverHeader = "Turngate-Receiver"
	sinceHeader    = "Turngate-Since"
)

// Parked is what an alarm says of a reply that no worker waits for. A conversation's newest such alarm replaces its others.
// It is in the chat stream, where a wipe of the buckets does not reach, because the conversation has no
// unacknowledged input, and nothing else would bring it to a worker again.
type Parked struct {
	// Reply is the sequence of its outcome, or 0 once the delivery has ended.
	Reply uint64
	// Receiver is the first that lacks it.
	Receiver string
	// Since is when the person began to wait for it.
	Since time.Time
}

// Park stores the alarm of a reply whose next attempt is due at some time.
func (l Log) Park(ctx context.Context, key names.Key, p Parked, due time.Time) error {
	return l.addAlarm(ctx, l.Namespace.Parked(key), due, nats.Header{
		replyHeader:    {strconv.FormatUint(p.Reply, 10)},
		receiverHeader: {p.Receiver},
		sinceHeader:    {p.Since.UTC().Format(time.RFC3339Nano)},
	})
}

// Unpark notes that a conversation's delivery has ended, if that was parked. It removes
// nothing, since its caller may be out of date. The leader does that, once it has read the log.
func (l Log) Unpark(ctx context.Context, key names.Key) error {
	alarm, err := l.ParkedAlarm(ctx, key)
	if err != nil || alarm.Reply == 0 {
		return err
	}
	return l.Park(ctx, key, Parked{}, time.Time{})
}

// ParkedAlarm returns a conversation's newest alarm for a reply, or the zero one.
func (l Log) ParkedAlarm(ctx context.Context, key names.Key) (Alarm, error) {
	stored, err := l.last(ctx, l.Namespace.Parked(key))
	return l.alarm(stored), err
}

// FirstParked returns the alarm for a reply that has been stored longest, or the zero one.
func (l Log) FirstParked(ctx context.Context) (Alarm, error) {
	stored, err := stream.AskLeader(ctx, l.JetStream, l.Namespace.ChatStream(), stream.Query{Seq: 1, NextFor: l.Namespace.Parked(names.Any)})
	return l.alarm(stored), err
}

func (l Log) allParked(ctx context.Context) (map[names.Key]Retrying, error) {
	all := map[names.Key]Retrying{}
	config := jetstream.ConsumerConfig{FilterSubject: l.Namespace.Parked(names.Any), HeadersOnly: true}
	err := stream.Scan(ctx, l.JetStream, l.Namespace.ChatStream(), config, func(stored stream.Stored) error {
		alarm := l.alarm(stored)
		all[alarm.Key] = Retrying{Key: alarm.Key, Reply: alarm.Reply}
		if alarm.Reply == 0 {
			delete(all, alarm.Key)
		}
		return nil
	})
	return all, err
}

func parkedOf(header nats.Header) Parked {
	reply, _ := strconv.ParseUint(header.Get(replyHeader), 10, 64) // If it is unreadable, the leader reads the log.
	since, _ := time.Parse(time.RFC3339Nano, header.Get(sinceHeader))
	return Parked{Reply: reply, Receiver: header.Get(receiverHeader), Since: since}
}
