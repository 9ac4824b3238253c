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

// alarmKind marks an entry that says when to look at a conversation for a wake-up. It has no body, and belongs
// to no conversation's log. It is only an index: the conversation's last outcome says whether one is still waiting.
const (
	alarmKind = "alarm"
	dueHeader = "Turngate-Due"
)

// Alarm is an entry of the index of wake-ups.
type Alarm struct {
	Seq uint64
	Key names.Key
	Due time.Time
}

// AddAlarm stores an alarm.
func (l Log) AddAlarm(ctx context.Context, key names.Key, due time.Time) error {
	header := stream.Stamp(nats.Header{kindHeader: {alarmKind}, dueHeader: {due.UTC().Format(time.RFC3339Nano)}})
	_, err := stream.Publish(ctx, l.JetStream, &nats.Msg{Subject: l.Namespace.Alarm(key), Header: header})
	return err
}

// Alarms visits the alarms after a sequence, in order. It returns the sequence to go on after.
func (l Log) Alarms(ctx context.Context, after uint64, visit func(Alarm)) (uint64, error) {
	name, all := l.Namespace.ChatStream(), l.Namespace.Alarm(names.Any)
	state, err := stream.State(ctx, l.JetStream, name)
	if err != nil || state.LastSeq == after {
		return after, err
	}
	if state.LastSeq < after { // The stream has been restored or replaced.
		after = 0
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
		due, _ := time.Parse(time.RFC3339Nano, stored.Header.Get(dueHeader)) // One that is unreadable is looked at now.
		after = stored.Seq
		visit(Alarm{Seq: after, Key: names.Key(strings.TrimPrefix(stored.Subject, l.Namespace.Alarm(""))), Due: due})
		return nil
	})
	return after, err
}

// RemoveAlarms removes those that have been dealt with.
func (l Log) RemoveAlarms(ctx context.Context, seqs []uint64) error {
	return stream.Remove(ctx, l.JetStream, l.Namespace.ChatStream(), seqs)
}
