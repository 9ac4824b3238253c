package journal

import (
	"context"
	"time"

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
	// Token is random, and is set while Outcome is not. It shows a worker whether the counter has been wiped since it last looked.
	Token string `json:"token,omitempty"`
	// Unbroken is a span of the pending messages' arrivals during which NATS did not restart, and so was not restored from a backup.
	Unbroken Span `json:"unbroken,omitzero"`
}

// Span is a stretch of time, with both its ends.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Counter asks the leader for a conversation's counter and its revision. One that is missing or unreadable is zero.
func (l Log) Counter(ctx context.Context, key names.Key) (Counter, uint64, error) {
	return stream.LoadJSON[Counter](ctx, l.JetStream, l.counters(), l.Namespace.BucketKey("counters", key))
}
