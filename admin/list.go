package admin

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/kv"
)

// Conversations is a page of conversations, the most recently active first.
type Conversations struct {
	Conversations []Conversation `json:"conversations"`
	Next          uint64         `json:"next,omitempty"`
}

// Conversation is a row of a list. Pending and Paused come from the counters, and can be a moment behind.
type Conversation struct {
	ID      string    `json:"id"`
	Active  time.Time `json:"active"`
	Pending int       `json:"pending"`
	Paused  bool      `json:"paused"`
}

// Conversations lists the conversations.
func (a *Admin) Conversations(ctx context.Context, page Page) (Conversations, error) {
	found, err := pageOf[Conversation](page)
	if err != nil {
		return Conversations{}, err
	}
	config := jetstream.ConsumerConfig{FilterSubject: a.ns.Chat(names.All), DeliverPolicy: jetstream.DeliverLastPerSubjectPolicy, HeadersOnly: true}
	err = stream.Scan(ctx, a.js, a.ns.ChatStream(), config, func(msg jetstream.Msg, meta *jetstream.MsgMetadata) error {
		if key, err := a.ns.ChatKey(msg.Subject()); err == nil {
			found.add(meta.Sequence.Stream, Conversation{ID: key.Conversation(), Active: meta.Timestamp.UTC()})
		}
		return nil
	})
	if err != nil {
		return Conversations{}, unavailable(err)
	}
	list := Conversations{Conversations: []Conversation{}, Next: found.next()}
	for _, c := range slices.Backward(found.rows) {
		// A conversation that is written to during the scan appears twice.
		if slices.ContainsFunc(list.Conversations, func(listed Conversation) bool { return listed.ID == c.ID }) {
			continue
		}
		key, _ := names.KeyOf(c.ID)
		counter, err := readBucket[kv.Counter](ctx, a, "counters", key)
		if err != nil {
			return Conversations{}, unavailable(err)
		}
		c.Pending, c.Paused = counter.Pending, counter.Paused && (counter.PausedUntil.IsZero() || time.Now().Before(counter.PausedUntil))
		list.Conversations = append(list.Conversations, c)
	}
	return list, nil
}

// readBucket reads a key from the stream behind a bucket. A missing value is zero.
func readBucket[T kv.Counter | kv.Timer | kv.Lease](ctx context.Context, a *Admin, bucket string, key names.Key) (value T, err error) {
	stored, err := stream.AskLeader(ctx, a.js, a.ns.BucketStream(bucket), stream.Query{LastFor: a.ns.BucketKey(bucket, key)})
	_ = json.Unmarshal(stored.Data, &value)
	return value, err
}

// Failures is a page of failures, the newest first.
type Failures struct {
	Failures []Failure `json:"failures"`
	Next     uint64    `json:"next,omitempty"`
}

// Failure is a failed turn or delivery that has not been retried.
type Failure struct {
	Conversation string `json:"conversation"`
	// Seq identifies the failure for [Admin.Retry].
	Seq uint64 `json:"seq"`
	// Stage is "turn" or "delivery".
	Stage   string    `json:"stage"`
	At      time.Time `json:"at"`
	Answers []string  `json:"answers"`
	Error   string    `json:"error"`
}

// Failures lists the failures.
func (a *Admin) Failures(ctx context.Context, page Page) (Failures, error) {
	found, err := pageOf[Failure](page)
	if err != nil {
		return Failures{}, err
	}
	err = a.scanFailures(ctx, found.add)
	slices.Reverse(found.rows)
	return Failures{Failures: found.rows, Next: found.next()}, unavailable(err)
}

// scanFailures visits the listed failures, the oldest first, each with its place in the list.
func (a *Admin) scanFailures(ctx context.Context, visit func(place uint64, f Failure)) error {
	return stream.Scan(ctx, a.js, a.ns.FailureStream(), jetstream.ConsumerConfig{}, func(msg jetstream.Msg, meta *jetstream.MsgMetadata) error {
		if f := (Failure{At: meta.Timestamp.UTC()}); json.Unmarshal(msg.Data(), &f) == nil {
			visit(meta.Sequence.Stream, f)
		}
		return nil
	})
}
