package responder

import (
	"errors"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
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
	return &retryHint{cause: err, never: true}
}

// RetryAfter marks an error from a [Model] or a [Receiver] with the least time
// to wait before the next try. From a model it is a rate limit, so the worker's
// other turns wait too. It returns nil for nil.
func RetryAfter(err error, wait time.Duration) error {
	if err == nil {
		return nil
	}
	return &retryHint{cause: err, wait: wait}
}

type retryHint struct {
	cause error
	never bool
	wait  time.Duration
}

func (h *retryHint) Error() string { return h.cause.Error() }
func (h *retryHint) Unwrap() error { return h.cause }

func hintOf(err error) retryHint {
	if hint, ok := errors.AsType[*retryHint](err); ok {
		return *hint
	}
	return retryHint{}
}

func causeOf(err error) (cause journal.Cause, mayPass bool) {
	if known, ok := errors.AsType[*journal.CallError](err); ok {
		return known.Cause, known.MayPass
	}
	switch {
	case errors.Is(err, ErrTooLong):
		return journal.TooLong, false
	case hintOf(err).wait > 0:
		return journal.Limited, true
	}
	return "", true
}

// describe fits an error from outside into a record. It is never empty, since that means success.
func describe(err error) string {
	if line := text.Line(err.Error(), limits.ErrorText); line != "" {
		return line
	}
	return "an error without a message"
}
