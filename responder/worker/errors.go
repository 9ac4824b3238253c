package worker

import (
	"errors"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

func hintOf(err error) responder.RetryHint {
	if hint, ok := errors.AsType[*responder.RetryHint](err); ok {
		return *hint
	}
	return responder.RetryHint{}
}

func causeOf(err error) (cause journal.Cause, mayPass bool) {
	if known, ok := errors.AsType[*journal.CallError](err); ok {
		return known.Cause, known.MayPass
	}
	switch {
	case errors.Is(err, responder.ErrTooLong):
		return journal.TooLong, false
	case hintOf(err).Wait > 0:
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
