package turn

import (
	"fmt"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder/worker/internal/pace"
)

// Answer is what came of a model call.
type Answer struct {
	journal.Answer
	// Commit is the whole of what its effects only outline.
	Commit    *gate.Commit
	Usage     *chat.Usage
	Cancelled bool // by this worker

	Error      string // empty on success
	Cause      journal.Cause
	Permanent  bool
	RetryAfter time.Duration
	pace.Evidence
}

// errorCounts counts a draft's errors that may pass.
type errorCounts struct {
	all int
	// own and passedOver count those between which the model served others: those that it
	// met alone, and those that were a rate limit or that others met too.
	own, passedOver int
}

// Returned takes the result of a model call.
func (t *Decider) Returned(answer Answer, now time.Time) {
	d := t.draft
	answer = t.policy.withinLimits(answer)
	call := d.call()
	call.Ended, call.Usage, call.Error, call.Cause = now, answer.Usage, answer.Error, answer.Cause
	d.running = false
	if answer.Cancelled {
		return
	}
	d.asking = nil
	if answer.Error == "" || t.claimed() || !t.prepareRetry(answer, now) {
		d.answer = &answer
	}
}

// SuspectHistory reports whether it has taken the history out of the next call. It does so once
// for a draft, halfway through what looks like an outage, which that history could be causing.
func (t *Decider) SuspectHistory(unserved time.Duration) bool {
	d, patience := t.draft, t.policy.ModelRetryFor
	if d == nil || !t.policy.LastResort || patience == 0 || unserved < patience/2 || d.suspected || d.call().Cause != "" {
		return false
	}
	d.suspected, d.suspecting = true, d.leaveOutAll()
	return d.suspecting
}

// GiveUp fails the turn with no further call, because the model has been away for too long.
func (t *Decider) GiveUp(reason string) {
	if t.draft == nil {
		t.gaveUp = reason
	} else {
		t.draft.answer = &Answer{Error: reason}
	}
}

func (p Policy) withinLimits(answer Answer) Answer {
	const worstEscape = 6
	if worstEscape*len(answer.Text)+len(`""`) > limits.ReplyText { // This saves encoding most answers twice.
		if encoded, _ := jsontext.Marshal(answer.Text); len(encoded) > limits.ReplyText { // A string always encodes.
			answer.Error = fmt.Sprintf("the answer has %d bytes, and a reply may have %d; ask the model for less", len(encoded), limits.ReplyText)
			answer.Permanent = true
		}
	}
	if p.ModelRetryFor == 0 && answer.RetryAfter > limits.ModelRetryAfter {
		answer.Error = fmt.Sprintf("the model asked for a wait of %v: %s", answer.RetryAfter, answer.Error)
		answer.Permanent = true
	}
	return answer
}

// prepareRetry readies the draft for another call after an error, and reports whether there is to be one.
func (t *Decider) prepareRetry(answer Answer, now time.Time) bool {
	d, seed := t.draft, t.draft.inputs[0].Seq
	if answer.Cause == journal.TooLong && d.shorten(t.rememberedView(now)) || answer.Cause == journal.Rejected && d.leaveOutSuspects() {
		return true
	}
	if answer.Permanent {
		return false
	}
	if answer.Cause == journal.TooLong || answer.Cause == journal.Rejected || d.suspecting {
		d.view, d.suspecting = t.rememberedView(now), false // Less did not help.
	}
	d.errors.add(answer)
	switch {
	case t.policy.ModelRetryFor == 0 && d.errors.all >= t.policy.ModelAttempts:
		return false
	case t.policy.ModelRetryFor == 0:
		t.notBefore = now.Add(max(answer.RetryAfter, modelBackoff.Seeded(d.errors.all, seed)))
	case t.policy.exhausted(d.errors, answer, now.Sub(d.record.Calls[0].Started)):
		return t.policy.LastResort && answer.Cause == "" && answer.Unserved < t.policy.ModelRetryFor && d.leaveOutAll()
	case answer.OwnLimit:
		t.notBefore = now.Add(max(answer.RetryAfter, patientBackoff.Seeded(d.errors.all, seed)))
	default:
		// The worker's pace keeps to a Retry-After, for this turn as for all others.
		t.notBefore = now.Add(patientBackoff.Seeded(d.errors.all, seed))
	}
	d.waiting = true
	return true
}

func (c *errorCounts) add(answer Answer) {
	c.all++
	switch {
	case !answer.OthersServed && !answer.OwnLimit:
	case answer.Cause == journal.Limited, answer.OthersFail:
		c.passedOver++
	default:
		c.own++
	}
}

// exhausted reports whether a draft has waited enough. Its first error says nothing
// of whose fault it is, so that one counts as an attempt only beside a later one.
func (p Policy) exhausted(errors errorCounts, latest Answer, age time.Duration) bool {
	return latest.Unserved >= p.ModelRetryFor || latest.OwnLimit && latest.RetryAfter > p.ModelRetryFor ||
		errors.own > 0 && errors.own+1 >= p.ModelAttempts ||
		errors.passedOver >= limits.PassedOver && age >= p.ModelRetryFor
}
