package turn

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/kit/backoff"
)

func (t *Decider) deliver() Deliver {
	last := &t.log.Last
	earlier := last.Receipt.Parts
	if earlier == nil {
		earlier = last.Outcome.Sent
	}
	step := Deliver{Seq: last.Seq, Attempt: last.Attempts, Outcome: last.Outcome, Done: slices.DeleteFunc(slices.Clone(earlier), func(p journal.Part) bool { return !p.Done() })}
	step.Retry = last.Receipt.Retrying()
	if last.Receipt.Result == journal.Partial {
		step.Waiting = slices.DeleteFunc(slices.Clone(earlier), func(p journal.Part) bool { return p.Done() || p.Result == journal.Partial })
	}
	if last.Outcome.Result == journal.Failed {
		step.Failure = t.failure()
	}
	return step
}

// NextPiece returns the first of a receiver's pieces that is not done. One that
// was refused for good ends them, since the rest would be read with a hole in it.
func NextPiece(parts []journal.Part, receiver string, pieces int) (index int, wanted bool) {
	for index := range pieces {
		i := slices.IndexFunc(parts, func(p journal.Part) bool { return p.Receiver == receiver && p.Index == index })
		if i < 0 || !parts[i].Done() {
			return index, true
		}
		if parts[i].Result == journal.Undelivered {
			break
		}
	}
	return 0, false
}

// nextForDelivery appends before it sends again, because "I read no receipt"
// may be an old read, and a conditional append proves that it is not.
func (t *Decider) nextForDelivery(now time.Time) Step {
	last := &t.log.Last
	reported := last.Receipt.Attempt == last.Attempts
	switch {
	case t.lease != holding:
		return Yield{}
	case t.log.Erasing, t.halted() && !underWay(last.Receipt.Parts):
		return t.append(journal.Receipt{Reply: last.Seq, Attempt: last.Attempts, Result: journal.Cancelled, Parts: last.Receipt.Parts, Heard: last.Receipt.Heard})
	case reported && now.Before(last.Receipt.RetryAt) && t.log.Hurry < last.Tried:
		return t.postpone()
	default:
		return t.append(journal.Attempt{Reply: last.Seq, Number: last.Attempts + 1})
	}
}

func (t *Decider) postpone() Postpone {
	last := &t.log.Last
	step := Postpone{
		Until:    last.Receipt.RetryAt,
		Receipt:  last.Receipt,
		Parked:   journal.Parked{Reply: last.Seq, Receiver: last.Receipt.Lacking(), Since: cmp.Or(last.Outcome.Asked, last.Outcome.At)},
		Recalled: t.lastDue > last.Seq,
		Behind:   len(t.log.Pending) + len(t.log.Says),
		Queue:    t.queue(),
	}
	if last.Outcome.Result == journal.Failed {
		step.Failure = t.failure()
	}
	return step
}

// halted reports whether a stop or a pause has ended the last outcome's retries. A pause does not end those of a say.
func (t *Decider) halted() bool {
	last := &t.log.Last
	return t.log.Stop > last.Seq || t.log.Halt > last.Seq && last.Outcome.Speaker == ""
}

// underWay reports whether the next piece is of a reply that has begun to arrive. Such a reply is finished.
// After a request for parts, nothing has arrived yet.
func underWay(parts []journal.Part) bool {
	i := slices.IndexFunc(parts, func(p journal.Part) bool { return p.Result == journal.Partial })
	if i < 0 {
		return false
	}
	next := parts[i]
	if slices.ContainsFunc(parts, func(p journal.Part) bool { return p.Receiver == next.Receiver && p.Result == journal.Split }) {
		return next.Index > 1
	}
	return next.Index > 0
}

// Sent takes the result of a [Deliver]: every part, done earlier or not, and
// the longest wait that a receiver asked for.
func (t *Decider) Sent(parts []journal.Part, retryAfter time.Duration, now time.Time) journal.Delivery {
	last := &t.log.Last
	receipt := journal.Receipt{Reply: last.Seq, Attempt: last.Attempts, Result: journal.Delivered, Parts: parts}
	deadline := last.Outcome.At.Add(t.policy.DeliveryRetryFor)
	failures := last.Attempts // Less the attempts that each went to a piece.
	for _, part := range parts {
		if part.Index > 0 {
			failures--
		}
	}
	for _, part := range parts {
		if part.Result == journal.Partial {
			receipt.Result, receipt.RetryAt = journal.Partial, now.Add(retryAfter)
			break
		}
		if !part.Succeeded() && receipt.Result != journal.Undelivered {
			receipt.Result = part.Result
		}
		if !part.Done() && now.Before(deadline) {
			wait := max(retryAfter, backoff.Patient.Seeded(max(failures, 1), last.Seq))
			receipt.RetryAt = Earlier(now.Add(wait), deadline)
		}
	}
	t.cleared, t.receipt = false, &receipt
	return receipt.Result
}

// Heard follows [Decider.Sent] if a chat service has taken the whole reply.
func (t *Decider) Heard() { t.receipt.Heard = t.receipt.Result != journal.Delivered }

// lacks reports whether receipt would add to the log. A late one still does if
// it says that the reply arrived.
func lacks(last *ledger.Ending, receipt journal.Receipt) bool {
	newest := receipt.Attempt == last.Attempts && receipt.Attempt > last.Receipt.Attempt
	return receipt.Reply == last.Seq && last.Owed() && (newest || receipt.Result == journal.Delivered)
}

// failure is what operators must be shown of the last outcome, or nil.
func (t *Decider) failure() *journal.Failure {
	last := &t.log.Last
	f := &journal.Failure{ID: last.Outcome.ID, Seq: last.Seq, Answers: last.Outcome.Answers}
	switch result := last.Receipt.Result; {
	case t.log.Retried(), t.log.Erasing:
		return nil
	case last.Outcome.Result == journal.Failed:
		f.Stage, f.Error = journal.TurnStage, last.Outcome.Error
	case result == journal.Undelivered, result == journal.Unknown:
		f.Stage, f.Error = journal.DeliveryStage, last.Receipt.Cause()
	case result == journal.Cancelled && t.log.Stop < last.Seq: // A stop drops a reply, and a pause only sets it aside.
		f.Stage, f.Error = journal.DeliveryStage, strings.TrimSuffix("a pause ended the attempts to send it: "+last.Receipt.Cause(), ": ")
	default:
		return nil
	}
	return f
}
