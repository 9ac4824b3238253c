package responder

import (
	"errors"
	"fmt"
	"time"
)

// ErrUnconfirmed is for a [Receiver] to wrap when the reply may have arrived
// all the same. The attempt is then recorded as unknown, not as failed. It is
// retried under the same id. If a repeat could reach the person twice, mark it
// [Permanent] too: as on a chat service, it is then repeated only with
// RESEND_UNKNOWN, and any next part follows.
var ErrUnconfirmed = errors.New("no confirmation")

// PartsError is for a [Receiver] to return in place of taking a whole reply.
// It then gets the reply's parts in order, each as a [Reply] with a Part number.
type PartsError struct {
	// Size is the most characters in a part, counted as UTF-16 units. It must be at least 20.
	Size int
	// Markdown asks for parts that are each valid Markdown. They are otherwise plain text.
	Markdown bool
}

func (e *PartsError) Error() string { return fmt.Sprintf("send the reply in parts of size %d", e.Size) }

// ErrTooLong is for a [Model] to wrap when the prompt does not fit it. The
// turn is tried again with less, and later turns keep to what fitted.
var ErrTooLong = errors.New("the prompt is too long")

// Permanent marks an error from a [Model] or a [Receiver] as one that trying
// again cannot mend. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &RetryHint{Err: err, Never: true}
}

// RetryAfter marks an error from a [Model] or a [Receiver] with the least time
// to wait before the next try. From a model it is a rate limit, so the worker's
// other turns wait too. It returns nil for nil.
func RetryAfter(err error, wait time.Duration) error {
	if err == nil {
		return nil
	}
	return &RetryHint{Err: err, Wait: wait}
}

// RetryHint is the error that [Permanent] and [RetryAfter] return.
type RetryHint struct {
	Err error
	// Never says that trying again cannot help. Otherwise Wait is the least time before the next try.
	Never bool
	Wait  time.Duration
}

func (h *RetryHint) Error() string { return h.Err.Error() }
func (h *RetryHint) Unwrap() error { return h.Err }
