package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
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
	if err = a.listFromTheEnd(ctx, found); errors.Is(err, errFewConversations) {
		found.rows = found.rows[:0]
		err = a.listAll(ctx, found)
	}
	if err != nil {
		return Conversations{}, unavailable(err)
	}
	for i, c := range found.rows {
		key, _ := names.KeyOf(c.ID)
		counter, err := readBucket[kv.Counter](ctx, a, "counters", key)
		if err != nil {
			return Conversations{}, unavailable(err)
		}
		found.rows[i].Pending = counter.Pending
		found.rows[i].Paused = counter.Paused && (counter.PausedUntil.IsZero() || time.Now().Before(counter.PausedUntil))
	}
	return Conversations{Conversations: found.rows, Next: found.next}, nil
}

var errFewConversations = errors.New("it is cheaper to list every conversation")

// listFromTheEnd goes back through the chat stream, until that has cost as much as listAll would.
func (a *Admin) listFromTheEnd(ctx context.Context, found *pager[Conversation]) error {
	const questionCost = 10 // in entries of a scan
	state, err := stream.State(ctx, a.js, a.ns.ChatStream())
	if err != nil {
		return err
	}
	seen, cost := map[names.Key]bool{}, uint64(0)
	return found.scanBack(ctx, a.js, a.ns.ChatStream(), state, jetstream.ConsumerConfig{HeadersOnly: true}, func(msg jetstream.Msg, meta *jetstream.MsgMetadata) error {
		if cost++; cost > state.NumSubjects {
			return errFewConversations
		}
		key, misaddressed := a.ns.ChatKey(msg.Subject())
		if isNew := misaddressed == nil && !seen[key]; !isNew {
			return nil
		}
		seen[key] = true
		if found.Before > 0 { // It may belong to an earlier page.
			cost += questionCost
			last, err := stream.AskLeader(ctx, a.js, a.ns.ChatStream(), stream.Query{LastFor: msg.Subject()})
			if err != nil || last.Seq != meta.Sequence.Stream {
				return err
			}
		}
		return found.add(meta.Sequence.Stream, Conversation{ID: key.Conversation(), Active: meta.Timestamp.UTC()})
	})
}

// listAll reads the last entry of every conversation.
func (a *Admin) listAll(ctx context.Context, found *pager[Conversation]) error {
	type row struct {
		seq uint64
		Conversation
	}
	rows := map[names.Key]row{} // A conversation that is written to during the scan comes twice.
	config := jetstream.ConsumerConfig{FilterSubject: a.ns.Chat(names.All), DeliverPolicy: jetstream.DeliverLastPerSubjectPolicy, HeadersOnly: true}
	err := stream.Scan(ctx, a.js, a.ns.ChatStream(), config, func(msg jetstream.Msg, meta *jetstream.MsgMetadata) error {
		if key, err := a.ns.ChatKey(msg.Subject()); err == nil {
			rows[key] = row{meta.Sequence.Stream, Conversation{ID: key.Conversation(), Active: meta.Timestamp.UTC()}}
		}
		return nil
	})
	for _, r := range slices.SortedFunc(maps.Values(rows), func(x, y row) int { return cmp.Compare(y.seq, x.seq) }) {
		_ = found.add(r.seq, r.Conversation) // It ignores what is too much.
	}
	return err
}

// readBucket reads a key from the stream behind a bucket. A missing value is zero.
func readBucket[T kv.Counter | kv.Timer | kv.Lease](ctx context.Context, a *Admin, bucket string, key names.Key) (value T, err error) {
	stored, err := stream.AskLeader(ctx, a.js, a.ns.BucketStream(bucket), stream.Query{LastFor: a.ns.BucketKey(bucket, key)})
	_ = json.Unmarshal(stored.Data, &value)
	return value, err
}
