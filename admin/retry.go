package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// retryPlans is how many times a retry is planned while its conversation settles. That takes about three seconds.
const retryPlans = 13

// errSettling means that a retry is likely to succeed in a moment.
var errSettling = fmt.Errorf("%w: %w", ErrBusy, story.ErrSettling)

// Why a failure is not retried with all the others.
var (
	errClaimed = errors.New("the turn was claimed; check its side effects, and retry it by itself")
	errHalted  = errors.New("a pause set the reply aside; check that it is still wanted, and retry it by itself")
)

// Retry runs a failed turn again, on its messages as they now read, or sends a
// failed delivery again under the same id. Each failure is retried once; if it
// fails again, that is a new failure.
func (a *Admin) Retry(ctx context.Context, conversation string, seq uint64) error {
	return a.retry(ctx, conversation, seq, true)
}

func (a *Admin) retry(ctx context.Context, conversation string, seq uint64, byItself bool) error {
	return a.settle(ctx, conversation, seq, func(planner *story.RetryPlanner) (story.RetryPlan, error) {
		plan, err := planner.Plan(time.Now())
		switch {
		case errors.Is(err, story.ErrDismissed):
			return plan, err
		case err != nil:
			return plan, fmt.Errorf("%w: %w", ErrBusy, err)
		case plan.Claimed && !byItself:
			return plan, errClaimed
		case plan.Halted && !byItself:
			return plan, errHalted
		}
		return plan, nil
	})
}

// planFunc decides what settles a failure, once the planner has read the log.
type planFunc func(*story.RetryPlanner) (story.RetryPlan, error)

// settle stores the retry or the dismissal of a listed failure, and takes that off the list.
func (a *Admin) settle(ctx context.Context, conversation string, seq uint64, decide planFunc) error {
	key, err := keyOf(conversation)
	if err != nil {
		return err
	}
	listed, err := stream.AskLeader(ctx, a.js, a.ns.FailureStream(), stream.Query{LastFor: a.failureSubject(key, seq)})
	if err != nil {
		return unavailable(err)
	}
	if listed.Seq == 0 {
		return fmt.Errorf("%w: %q has no failure at %d, or it was retried already or dismissed; list the failures", ErrNotFound, conversation, seq)
	}
	for try := range backoff.Storage.Tries(ctx) {
		err = a.appendPlan(ctx, key, seq, decide)
		if !errors.Is(err, story.ErrSettling) || try == retryPlans {
			break
		}
	}
	switch {
	case errors.Is(err, story.ErrDismissed), errors.Is(err, story.ErrRetried):
		err = fmt.Errorf("%w: %q no longer has a failure at %d: %w", ErrNotFound, conversation, seq, err)
	case err != nil:
		return err
	}
	return cmp.Or(unavailable(a.unlist(ctx, key, seq)), err)
}

func (a *Admin) failureSubject(key names.Key, seq uint64) string {
	return a.ns.Failure(key, strconv.FormatUint(seq, 10))
}

func (a *Admin) unlist(ctx context.Context, key names.Key, seq uint64) error {
	return a.purge(ctx, a.ns.FailureStream(), a.failureSubject(key, seq))
}

// appendPlan makes a plan and stores it. It returns errSettling if a new entry has outdated the plan.
func (a *Admin) appendPlan(ctx context.Context, key names.Key, seq uint64, decide planFunc) error {
	planner := story.RetryPlanner{Seq: seq}
	if err := a.log.WalkTurn(ctx, key, seq, planner.Apply); err != nil {
		return unavailable(err)
	}
	plan, err := decide(&planner)
	if err != nil {
		return err
	}
	after := plan.After
	for _, body := range plan.Entries {
		after, err = a.log.Append(ctx, key, body, after)
		if errors.Is(err, stream.ErrRefused) {
			return errSettling
		}
		if err != nil {
			return unavailable(err)
		}
	}
	return nil
}

// Deliver sends a conversation's undelivered reply now, without waiting for its back-off.
func (a *Admin) Deliver(ctx context.Context, conversation string) error {
	key, err := keyOf(conversation)
	if err != nil {
		return err
	}
	log := ledger.New(ledger.Budget{})
	if err := a.log.WalkTurn(ctx, key, 0, log.Apply); err != nil {
		return unavailable(err)
	}
	if !log.Last.Owed() {
		return fmt.Errorf("%w: %q has no reply that is waiting to be sent; a delivery that has ended is among the failures", ErrNotFound, conversation)
	}
	_, err = intake.Direct(a.log).Control(ctx, conversation, journal.Control{Kind: journal.Deliver})
	return unavailable(err)
}

// failedAttempt returns the latest receipt of a reply in the index. If the log says that the reply
// waits no more, it returns the zero receipt and corrects the index, which a worker that crashed may not have.
func (a *Admin) failedAttempt(ctx context.Context, r journal.Retrying) (journal.Receipt, error) {
	last, err := a.log.Last(ctx, r.Key)
	if receipt, isReceipt := last.Body.(journal.Receipt); err != nil || isReceipt && receipt.Retrying() {
		return receipt, err // This saves reading a day of attempts.
	}
	log := ledger.New(ledger.Budget{})
	if err := a.log.WalkTurn(ctx, r.Key, 0, log.Apply); err != nil {
		return journal.Receipt{}, err
	}
	if log.Last.Receipt.Retrying() {
		return log.Last.Receipt, nil
	}
	if r.Seq > 0 || !log.Last.Owed() { // A reply is also parked between its pieces.
		_ = a.log.RemoveStale(ctx, r) // The next look tries again.
	}
	return journal.Receipt{}, nil
}
