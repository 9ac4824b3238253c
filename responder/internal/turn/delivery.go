package turn

import (
	"cmp"
	"time"

	"github.com/turngate/turngate/internal/journal"
)

// nextForDelivery appends before it sends again, because "I read no receipt"
// may be an old read, and a conditional append proves that it is not.
func (t *Turn) nextForDelivery(now time.Time) Step {
	last := t.log.last
	switch {
	case t.tenure != holding:
		return Yield{}
	case last.receipt.Attempt == last.attempts && now.Before(last.receipt.RetryAt):
		return Postpone{Until: last.receipt.RetryAt}
	default:
		return t.append(journal.Attempt{Reply: last.seq, Number: last.attempts + 1})
	}
}

// Sent takes the result of a [Deliver]: every part, done earlier or not, and
// the longest wait that a receiver asked for.
func (t *Turn) Sent(parts []journal.Part, retryAfter time.Duration, now time.Time) {
	last := t.log.last
	receipt := journal.Receipt{Reply: last.seq, Attempt: last.attempts, Result: journal.Delivered, Parts: parts}
	deadline := last.outcome.At.Add(t.policy.DeliveryRetryFor)
	for _, part := range parts {
		if part.Result != journal.Delivered && receipt.Result != journal.Undelivered {
			receipt.Result = part.Result
		}
		if !part.Done() && now.Before(deadline) {
			wait := max(retryAfter, deliveryBackoff.Seeded(last.attempts, last.seq))
			receipt.RetryAt = Earlier(now.Add(wait), deadline)
		}
	}
	t.cleared, t.receipt = false, &receipt
}

// lacks reports whether receipt would add to the log. A late one still does if
// it says that the reply arrived.
func (e ending) lacks(receipt journal.Receipt) bool {
	newest := receipt.Attempt == e.attempts && receipt.Attempt > e.receipt.Attempt
	return receipt.Reply == e.seq && e.owed() && (newest || receipt.Result == journal.Delivered)
}

func (e ending) failure() *journal.Failure {
	failure := &journal.Failure{ID: e.outcome.ID, Seq: e.seq, Answers: e.outcome.Answers}
	switch {
	case e.outcome.Result == journal.Failed:
		failure.Stage, failure.Error = journal.TurnStage, e.outcome.Error
	case e.outcome.Result == journal.Replied && e.receipt.Result != journal.Delivered:
		failure.Stage = journal.DeliveryStage
		for _, part := range e.receipt.Parts {
			failure.Error = cmp.Or(failure.Error, part.Error)
		}
	default:
		return nil
	}
	return failure
}
