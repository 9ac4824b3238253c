package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// Counter answers "is there news?" without a read of the log, and points to
// the last turn that is finished. It is the value of a key of the counters bucket.
type Counter struct {
	// Version is the sequence of the newest input.
	Version uint64 `json:"version"`
	// Pending is how many messages await an outcome, as far as its writer knew.
	Pending int `json:"pending"`
	// Says is how many says are still to be sent. Bytes is the [Weight] of the pending messages, and SayBytes that of the says.
	Says     int `json:"says,omitempty"`
	Bytes    int `json:"bytes,omitempty"`
	SayBytes int `json:"say_bytes,omitempty"`
	// Discards is how many drafts in a row new messages have superseded.
	Discards int `json:"discards"`
	// Outcome is the sequence of the last outcome whose delivery has ended.
	Outcome uint64 `json:"outcome,omitempty"`
	// Through is the last entry that Outcome has dealt with.
	Through uint64 `json:"through,omitempty"`
	// Delivery is how the delivery of Outcome's reply ended.
	Delivery string `json:"delivery,omitempty"`
	// Paused and PausedUntil are the pause as of Outcome, for listings.
	Paused      bool      `json:"paused,omitempty"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
	// Writers is who has written, for listings.
	Writers Writers `json:"writers,omitempty"`
	// Token is random, and is set while Outcome is not. It shows a worker whether the counter has been wiped since it last looked.
	Token string `json:"token,omitempty"`
	// Unbroken is a time during which pending messages arrived and NATS did not restart.
	// No backup can have been restored between two messages that both lie within it.
	Unbroken Span `json:"unbroken,omitzero"`
}

// HasOpenInput reports whether the counter knows of input that its outcome has not dealt with.
// That may have been acknowledged, if the conversation is parked, so a read must not skip to the ack floor.
func (c Counter) HasOpenInput() bool { return c.Version > c.Through }

// Span is a stretch of time, with both its ends.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Counter asks the leader for a conversation's counter and its revision. One that is missing or unreadable is zero.
func (l Log) Counter(ctx context.Context, key names.Key) (Counter, uint64, error) {
	return stream.LoadJSON[Counter](ctx, l.JetStream, l.counters(), l.Namespace.BucketKey("counters", key))
}

func (l Log) counters() string { return l.Namespace.BucketStream("counters") }

// purgeCounter removes a key of the counters if its revision is below before. With a before of 0, it does so at any revision.
func (l Log) purgeCounter(ctx context.Context, subject string, before uint64) error {
	return stream.Call(ctx, l.JetStream, "STREAM.PURGE."+l.counters(), fmt.Sprintf(`{"filter":%q,"seq":%d}`, subject, before))
}

// Retrying is a reply that waits for another attempt. One that a worker waits for is indexed among the counters, and one
// that is [Parked] by its alarm. Both are only an index: the conversation's log says whether the reply still waits.
type Retrying struct {
	Seq   uint64 // of its entry among the counters, or 0 if it is parked
	Key   names.Key
	Reply uint64
}

// AddRetrying notes that the reply at a sequence waits in a worker's memory.
func (l Log) AddRetrying(ctx context.Context, key names.Key, reply uint64) error {
	subject := stream.BucketSubject(l.JetStream, l.Namespace.Retrying(key))
	_, err := stream.Publish(ctx, l.JetStream, &nats.Msg{Subject: subject, Data: strconv.AppendUint(nil, reply, 10)})
	return err
}

// RemoveRetrying takes a conversation out of the index among the counters.
func (l Log) RemoveRetrying(ctx context.Context, key names.Key) error {
	return l.purgeCounter(ctx, l.Namespace.Retrying(key), 0)
}

// RemoveStale removes an entry that the log does not bear out. A newer one of the same conversation stays.
func (l Log) RemoveStale(ctx context.Context, r Retrying) error {
	if r.Seq == 0 {
		return l.Unpark(ctx, r.Key)
	}
	return l.purgeCounter(ctx, l.Namespace.Retrying(r.Key), r.Seq+1)
}

// CountRetrying returns how many replies wait in workers' memory, and how many are parked.
func (l Log) CountRetrying(ctx context.Context) (held, parked uint64, err error) {
	held, heldErr := stream.CountSubjects(ctx, l.JetStream, l.counters(), l.Namespace.Retrying(names.Any))
	parked, parkedErr := stream.CountSubjects(ctx, l.JetStream, l.Namespace.ChatStream(), l.Namespace.Parked(names.Any))
	return held, parked, cmp.Or(heldErr, parkedErr)
}

// Retrying returns a conversation's entry. Its Reply is 0 if there is none.
func (l Log) Retrying(ctx context.Context, key names.Key) (Retrying, error) {
	stored, err := stream.AskLeader(ctx, l.JetStream, l.counters(), stream.Query{LastFor: l.Namespace.Retrying(key)})
	if err != nil || stored.Seq > 0 {
		return l.retrying(stored), err
	}
	alarm, err := l.ParkedAlarm(ctx, key)
	return Retrying{Key: key, Reply: alarm.Reply}, err
}

// AllRetrying returns the whole index.
func (l Log) AllRetrying(ctx context.Context) (map[names.Key]Retrying, error) {
	all, err := l.allParked(ctx)
	if err != nil {
		return nil, err
	}
	config := jetstream.ConsumerConfig{FilterSubject: l.Namespace.Retrying(names.Any)}
	err = stream.Scan(ctx, l.JetStream, l.counters(), config, func(stored stream.Stored) error {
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

// ModelStatus says why a worker holds model calls back. All workers write it to one key of the timers.
type ModelStatus struct {
	// State is "down", "paused" by a Retry-After that lasts until Until, or "limited" to Rate calls a second. It is empty if all is well.
	State string    `json:"state"`
	Until time.Time `json:"until,omitzero"`
	Rate  float64   `json:"rate,omitempty"`
	// Waiting is how many turns are in that worker's queue.
	Waiting int `json:"waiting"`
	// Error is the model's latest error, unless a call has succeeded since.
	Error  string `json:"error,omitempty"`
	Worker string `json:"worker"`
}

// modelStatusLasts is how long a status is believed, since its worker may have died.
const modelStatusLasts = 10 * time.Second

// SetModelStatus replaces the status.
func (l Log) SetModelStatus(ctx context.Context, status ModelStatus) error {
	data, err := jsontext.Marshal(status)
	if err == nil {
		_, err = stream.Publish(ctx, l.JetStream, &nats.Msg{Subject: stream.BucketSubject(l.JetStream, l.Namespace.BucketKey("timers", names.ModelStatus)), Data: data})
	}
	return err
}

// ModelStatus returns the status, which is zero if no worker has given one lately.
func (l Log) ModelStatus(ctx context.Context) (status ModelStatus, err error) {
	query := stream.Query{LastFor: l.Namespace.BucketKey("timers", names.ModelStatus)}
	stored, err := stream.AskLeader(ctx, l.JetStream, l.Namespace.BucketStream("timers"), query)
	if err == nil && time.Since(stored.Time) < modelStatusLasts {
		err = json.Unmarshal(stored.Data, &status)
	}
	return status, err
}
