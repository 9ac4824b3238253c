package admin

import (
	"context"
	"errors"
	"fmt"

	"github.com/turngate/turngate/internal/journal/story"
)

// Dismissal is the result of [Admin.Dismiss].
type Dismissal struct {
	// Failures is the Seq of each failure that was dismissed.
	Failures []uint64 `json:"failures"`
}

// Dismiss settles the failure at seq without a retry, or with a seq of 0 all of a conversation's failures.
// They leave the lists, and can never be retried. It returns [ErrNotFound] if there was nothing to dismiss.
func (a *Admin) Dismiss(ctx context.Context, conversation string, seq uint64) (Dismissal, error) {
	if seq > 0 {
		if err := a.settle(ctx, conversation, seq, (*story.RetryPlanner).PlanDismissal); err != nil {
			return Dismissal{}, err
		}
		return Dismissal{Failures: []uint64{seq}}, nil
	}
	failures, err := a.dismissFailures(ctx, conversation)
	if err == nil && len(failures) == 0 {
		err = fmt.Errorf("%w: %q has nothing to dismiss; list the failures", ErrNotFound, conversation)
	}
	return Dismissal{Failures: failures}, err
}

// dismissFailures dismisses all of a conversation's failures, but for those that someone else settles first.
func (a *Admin) dismissFailures(ctx context.Context, conversation string) ([]uint64, error) {
	key, err := keyOf(conversation)
	if err != nil {
		return nil, err
	}
	listed, err := a.retryable(ctx, key)
	if err != nil {
		return nil, unavailable(err)
	}
	dismissed := []uint64{}
	for _, seq := range listed {
		switch err := a.settle(ctx, conversation, seq, (*story.RetryPlanner).PlanDismissal); {
		case err == nil:
			dismissed = append(dismissed, seq)
		case !errors.Is(err, ErrNotFound):
			return dismissed, err
		}
	}
	return dismissed, nil
}
