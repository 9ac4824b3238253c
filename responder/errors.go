package responder

import (
	"errors"
	"time"
)

// ErrUnconfirmed is for a [Receiver] to wrap when the reply may have arrived
// all the same. The attempt is then recorded as unknown, not as failed.
var ErrUnconfirmed = errors.New("no confirmation")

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
