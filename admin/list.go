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
	// Retrying says that a reply has not arrived, and will be tried again at RetryAt.
	Retrying bool      `json:"retrying,omitempty"`
	RetryAt  time.Time `json:"retry_at,omitzero"`
	// Failed says that it has a [Failure].
	Failed bool `json:"failed,omitempty"`
	// Error is why it is retrying, or else the error of its latest failure.
	Error string `json:"error,omitempty"`
}

// Conversations lists the conversations.
func (a *Admin) Conversations(ctx context.Context, page Page) (Conversations, error) {
	return a.Search(ctx, Filter{}, page)
}

// fillIn adds the state to a row that has its id.
func (a *Admin) fillIn(ctx context.Context, c *Conversation) error {
	key, _ := names.KeyOf(c.ID) // It was made from a key.
	counter, counterErr := readBucket[kv.Counter](ctx, a, "counters", key)
	listed, failureErr := stream.AskLeader(ctx, a.js, a.ns.FailureStream(), stream.Query{LastFor: a.ns.Failure(key, "*")})
	retrying, retryingErr := a.log.Retrying(ctx, key)
	if err := cmp.Or(counterErr, failureErr, retryingErr); err != nil {
		return err
	}
	c.Pending, c.Paused = counter.Pending, isPaused(counter)
	if failure := (Failure{}); json.Unmarshal(listed.Data, &failure) == nil {
		c.Failed, c.Error = true, failure.Error
	}
	if c.Active.IsZero() {
		last, err := a.log.Last(ctx, key)
		if err != nil {
			return err
		}
		c.Active = last.At.UTC()
	}
	if retrying.Reply == 0 {
		return nil
	}
	receipt, err := a.failedAttempt(ctx, retrying)
	if receipt.Retrying() {
		c.Retrying, c.RetryAt, c.Error = true, receipt.RetryAt, receipt.Cause()
	}
	return err
}

// listRecent lists all conversations, in whichever way is cheaper.
func (a *Admin) listRecent(ctx context.Context, found *pager[Conversation]) error {
	err := a.listFromTheEnd(ctx, found)
	if !errors.Is(err, errFewConversations) {
		return err
	}
	found.rows = found.rows[:0]
	return a.listAll(ctx, found, func(names.Key) bool { return true })
}

var errFewConversations = errors.New("it is cheaper to list every conversation")

// listFromTheEnd goes back through the chat stream, until that has cost as much as listAll would.
func (a *Admin) listFromTheEnd(ctx context.Context, found *pager[Conversation]) error {
	const lookupCost = 10 // Looking up one entry takes as long as scanning this many.
	state, err := stream.State(ctx, a.js, a.ns.ChatStream())
	if err != nil {
		return err
	}
	seen, cost := map[names.Key]bool{}, uint64(0)
	return found.scanBack(ctx, a.js, a.ns.ChatStream(), state, jetstream.ConsumerConfig{HeadersOnly: true}, func(stored stream.Stored) error {
		cost++
		if cost > state.NumSubjects {
			return errFewConversations
		}
		key, misaddressed := a.ns.ChatKey(stored.Subject)
		if misaddressed != nil || seen[key] {
			return nil //nolint:nilerr // An entry of no conversation is passed over.
		}
		seen[key] = true
		if found.Before > 0 { // It may belong to an earlier page.
			cost += lookupCost
			if tail, err := a.log.Tail(ctx, key); err != nil || tail != stored.Seq {
				return err
			}
		}
		return found.add(stored.Seq, Conversation{ID: key.Conversation(), Active: stored.Time.UTC()})
	})
}

// listAll reads the last entry of every conversation, and lists those that are wanted.
func (a *Admin) listAll(ctx context.Context, found *pager[Conversation], wanted func(names.Key) bool) error {
	type row struct {
		seq uint64
		Conversation
	}
	rows := map[names.Key]row{} // A conversation that is written to during the scan comes twice.
	config := jetstream.ConsumerConfig{FilterSubject: a.ns.Chat(names.All), DeliverPolicy: jetstream.DeliverLastPerSubjectPolicy, HeadersOnly: true}
	err := stream.Scan(ctx, a.js, a.ns.ChatStream(), config, func(stored stream.Stored) error {
		if key, err := a.ns.ChatKey(stored.Subject); err == nil && wanted(key) {
			rows[key] = row{stored.Seq, Conversation{ID: key.Conversation(), Active: stored.Time.UTC()}}
		}
		return nil
	})
	for _, r := range slices.SortedFunc(maps.Values(rows), func(x, y row) int { return cmp.Compare(y.seq, x.seq) }) {
		_ = found.add(r.seq, r.Conversation) // A full page ignores further rows.
	}
	return err
}

// readBucket asks the leader for a conversation's value in a bucket. A missing value is zero.
func readBucket[T kv.Counter | kv.Timer | kv.Lease](ctx context.Context, a *Admin, bucket string, key names.Key) (T, error) {
	value, _, err := stream.LoadJSON[T](ctx, a.js, a.ns.BucketStream(bucket), a.ns.BucketKey(bucket, key))
	return value, err
}
