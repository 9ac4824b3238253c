package admin

import (
	"context"
	"errors"
	"fmt"

	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/names"
)

// Dismissal is the result of [Admin.Dismiss].
type Dismissal struct {
	// Failures is the Seq of each failure that was dismissed.
	Failures []uint64 `json:"failures"`
	// Wait says that the person was waiting for a human, and that this was dismissed.
	Wait bool `json:"wait"`
}

// Dismiss settles the failure at seq without a retry, or with a seq of 0 all of a conversation's failures and its person's wait.
// They leave the lists, and a failure can never be retried. It returns [ErrNotFound] if there was nothing to dismiss.
func (a *Admin) Dismiss(ctx context.Context, conversation string, seq uint64) (Dismissal, error) {
	if seq > 0 {
		if err := a.settle(ctx, conversation, seq, (*story.RetryPlanner).PlanDismissal); err != nil {
			return Dismissal{}, err
		}
		return Dismissal{Failures: []uint64{seq}}, nil
	}
	return a.DismissThrough(ctx, conversation, 0)
}

// DismissThrough settles a conversation's failures and its person's wait, as far as they lie at or before the entry through.
// Give it the last entry that staff have seen, so that whatever came later stays listed. With 0 it settles all there is.
func (a *Admin) DismissThrough(ctx context.Context, conversation string, through uint64) (d Dismissal, err error) {
	key, err := keyOf(conversation)
	if err != nil {
		return Dismissal{}, err
	}
	if d.Wait, err = a.dismissWait(ctx, key, through); err != nil {
		return Dismissal{}, err
	}
	d.Failures, err = a.dismissFailures(ctx, key, through)
	if err == nil && !d.Wait && len(d.Failures) == 0 {
		err = fmt.Errorf("%w: %q has nothing to dismiss; list the failures, or those who are waiting", ErrNotFound, conversation)
	}
	return d, err
}

// DismissWait is [Admin.DismissThrough] for the person's wait alone.
func (a *Admin) DismissWait(ctx context.Context, conversation string, through uint64) (Dismissal, error) {
	key, err := keyOf(conversation)
	if err != nil {
		return Dismissal{}, err
	}
	waited, err := a.dismissWait(ctx, key, through)
	if err == nil && !waited {
		err = fmt.Errorf("%w: nobody is waiting in %q; list those who are", ErrNotFound, conversation)
	}
	return Dismissal{Failures: []uint64{}, Wait: waited}, err
}

// dismissFailures dismisses a conversation's failures up to an entry, but for those that someone else settles first.
func (a *Admin) dismissFailures(ctx context.Context, key names.Key, through uint64) ([]uint64, error) {
	listed, err := a.retryable(ctx, key)
	if err != nil {
		return nil, unavailable(err)
	}
	dismissed := []uint64{}
	for _, seq := range listed {
		if through > 0 && seq > through {
			break
		}
		switch err := a.settle(ctx, key.Conversation(), seq, (*story.RetryPlanner).PlanDismissal); {
		case err == nil:
			dismissed = append(dismissed, seq)
		case !errors.Is(err, ErrNotFound):
			return dismissed, err
		}
	}
	return dismissed, nil
}
