package story

import (
	"errors"

	"github.com/turngate/turngate/internal/journal"
)

// A failure is either retried or dismissed. Each is appended on condition that the log has not moved, so the first one holds.
var (
	ErrDismissed = errors.New("it was dismissed")
	ErrRetried   = errors.New("it was retried")
)

// PlanDismissal decides, after the last entry, how to settle the failure without a retry.
func (p *RetryPlanner) PlanDismissal() (RetryPlan, error) {
	switch {
	case p.resent || p.rerun:
		return RetryPlan{}, ErrRetried
	case p.dismissed(), p.outcome.Result == "", p.corrections.Erased > p.outcome.Through:
		return RetryPlan{}, nil
	}
	return RetryPlan{Entries: []journal.Body{journal.Control{Kind: journal.Dismiss, Failure: p.Seq}}, After: p.log.Tail}, nil
}

func (p *RetryPlanner) dismissed() bool { return p.corrections.dismissed[p.Seq] }
