package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/kv"
)

// Conversations is a page of conversations, the most recently active first. Later pages keep the order that the first had.
type Conversations struct {
	Conversations []Conversation `json:"conversations"`
	Next          uint64         `json:"next,omitempty"`
	// Waiting counts all conversations in which a person is owed a human's answer, whatever this page has.
	Waiting int `json:"waiting,omitempty"`
}

// Conversation is a row of a list.
type Conversation struct {
	ID string `json:"id"`
	// Name is that of the last person to write, or of the one that a search has found. It is empty if none is known.
	// A deleted message names nobody.
	Name    string    `json:"name,omitempty"`
	Active  time.Time `json:"active"`
	Pending int       `json:"pending"`
	Paused  bool      `json:"paused"`
	// Retrying says that a reply has not arrived, and will be tried again at RetryAt.
	Retrying bool      `json:"retrying,omitempty"`
	RetryAt  time.Time `json:"retry_at,omitzero"`
	// Waiting is set if its person is owed a human's answer.
	Waiting *Waiting `json:"waiting,omitempty"`
	// Failed says that it has a [Failure].
	Failed bool `json:"failed,omitempty"`
	// Error is why it is retrying, or else the error of its latest failure.
	Error string `json:"error,omitempty"`
}

// Conversations lists the conversations.
func (a *Admin) Conversations(ctx context.Context, page Page) (Conversations, error) {
	return a.Search(ctx, Filter{}, page)
}

// fillIn adds the state to a row that has its id. It reads the log, since the counter may still have a name or a pause that is gone.
func (a *Admin) fillIn(ctx context.Context, c *Conversation, search pattern, waiting keySet) error {
	key, _ := names.KeyOf(c.ID) // It was made from a key.
	log, logErr := a.readLedger(ctx, key)
	listed, failureErr := stream.AskLeader(ctx, a.js, a.ns.FailureStream(), stream.Query{LastFor: a.ns.Failure(key, "*")})
	retrying, retryingErr := a.log.Retrying(ctx, key)
	if err := cmp.Or(logErr, failureErr, retryingErr); err != nil {
		return err
	}
	c.Name = search.nameAmong(log.Writers)
	c.Pending, c.Paused = len(log.Pending), log.Pause.Holds(time.Now())
	if waiting[key] {
		var err error
		if c.Waiting, err = a.queued(ctx, key, log); err != nil {
			return err
		}
	}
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

// readBucket asks the leader for a conversation's value in a bucket. A missing value is zero.
func readBucket[T kv.Counter | kv.Timer | kv.Lease](ctx context.Context, a *Admin, bucket string, key names.Key) (T, error) {
	value, _, err := stream.LoadJSON[T](ctx, a.js, a.ns.BucketStream(bucket), a.ns.BucketKey(bucket, key))
	return value, err
}
