package journal

import (
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// alarmKind marks an entry that says when to look at a conversation, for a wake-up or for a reply's next attempt. It has
// no body, and belongs to no conversation's log. It is only an index: that log says whether anything is still waiting.
const (
	alarmKind = "alarm"
	dueHeader = "Turngate-Due"
)

// Alarm says when to look at a conversation.
type Alarm struct {
	Seq uint64
	Key names.Key
	Due time.Time
	// ForReply says that it is not for a wake-up, and so describes a [Parked] reply.
	ForReply bool
	Parked
}

// AddAlarm stores an alarm for a wake-up.
func (l Log) AddAlarm(ctx context.Context, key names.Key, due time.Time) error {
	return l.addAlarm(ctx, l.Namespace.Alarm(key), due, nats.Header{})
}

func (l Log) addAlarm(ctx context.Context, subject string, due time.Time, header nats.Header) error {
	header.Set(kindHeader, alarmKind)
	header.Set(dueHeader, due.UTC().Format(time.RFC3339Nano))
	_, err := stream.Publish(ctx, l.JetStream, &nats.Msg{Subject: subject, Header: stream.Stamp(header)})
	return err
}

func (l Log) alarm(stored stream.Stored) Alarm {
	key, _, forReply := strings.Cut(strings.TrimPrefix(stored.Subject, l.Namespace.Alarm("")), ".")
	due, _ := time.Parse(time.RFC3339Nano, stored.Header.Get(dueHeader)) // One that is unreadable is looked at now.
	return Alarm{Seq: stored.Seq, Key: names.Key(key), Due: due, ForReply: forReply, Parked: parkedOf(stored.Header)}
}

// Alarms visits the alarms after a sequence, in order. It returns the sequence to go on after.
// That is 0, with nothing visited, if the stream has been restored or replaced, and so ends before that sequence.
func (l Log) Alarms(ctx context.Context, after uint64, visit func(Alarm)) (uint64, error) {
	name, all := l.Namespace.ChatStream(), l.Namespace.Alarm(names.All)
	state, err := stream.State(ctx, l.JetStream, name)
	if err != nil || state.LastSeq == after {
		return after, err
	}
	if state.LastSeq < after {
		return 0, nil
	}
	next, err := stream.AskLeader(ctx, l.JetStream, name, stream.Query{Seq: after + 1, NextFor: all})
	if err != nil {
		return after, err
	}
	if next.Seq == 0 {
		return state.LastSeq, nil
	}
	config := jetstream.ConsumerConfig{FilterSubject: all, HeadersOnly: true, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: next.Seq}
	err = stream.Scan(ctx, l.JetStream, name, config, func(stored stream.Stored) error {
		after = stored.Seq
		visit(l.alarm(stored))
		return nil
	})
	return after, err
}

// RemoveAlarms removes those that have been dealt with.
func (l Log) RemoveAlarms(ctx context.Context, seqs []uint64) error {
	return stream.Remove(ctx, l.JetStream, l.Namespace.ChatStream(), seqs)
}
