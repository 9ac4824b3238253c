package turn

import (
	"encoding/json"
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
	Commit *gate.Commit
	// Remember is its memory, until the log has that and Memory points there.
	Remember  json.RawMessage
	Usage     *chat.Usage
	Cancelled bool // by this worker

	// These are set only for a request, and are stored in its outcome.
	Completion        json.RawMessage
	Joined, Abandoned bool

	Error      string // empty on success
	Cause      journal.Cause
	Permanent  bool
	RetryAfter time.Duration
	pace.Evidence
}

// errorCounts counts a draft's errors that may pass, by whose fault they seem to be.
type errorCounts struct {
	all int
	// unusable counts the calls that the model answered with something that is no reply.
	unusable int
	// own counts the errors that this turn met alone, while the model served others.
	own int
	// passedOver counts rate limits, and errors that others met too, while the model still served some.
	passedOver int
}

// Returned takes the result of a model call.
func (t *Decider) Returned(answer Answer, now time.Time) {
	d := t.draft
	answer = withinLimits(answer)
	call := d.call()
	call.Ended, call.Usage = now, answer.Usage
	call.Error, call.Cause = answer.Error, answer.Cause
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
	d := t.draft
	if d == nil || !t.policy.LastResort || unserved < t.policy.ModelRetryFor/2 || d.suspected || d.call().Cause != "" {
		return false
	}
	d.suspected = true
	d.suspecting = d.leaveOutAll()
	return d.suspecting
}

// GiveUp fails the turn with no further call, because the model has been away for too long or the budget is used up.
func (t *Decider) GiveUp(reason string, cause journal.Cause) {
	failure := &Answer{Error: reason, Cause: cause}
	if t.draft == nil {
		t.gaveUp = failure
	} else {
		t.draft.answer = failure
	}
}

// withinLimits turns an answer that is too large to store into an error.
func withinLimits(answer Answer) Answer {
	const worstEscape = 6
	if worstEscape*len(answer.Text)+len(`""`) > limits.ReplyText { // This saves encoding most answers twice.
		if encoded, _ := jsontext.Marshal(answer.Text); len(encoded) > limits.ReplyText { // A string always encodes.
			answer.Error = fmt.Sprintf("the answer has %d bytes, and a reply may have %d; ask the model for less", len(encoded), limits.ReplyText)
			answer.Permanent = true
		}
	}
	if size := len(answer.Completion); size > limits.ReplyText {
		answer.Error = fmt.Sprintf("the completion has %d bytes, and may have %d; ask the model for less", size, limits.ReplyText)
		answer.Permanent = true
		answer.Completion = nil
	}
	return answer
}

// prepareRetry readies the draft for another call after an error, and reports whether there is to be one.
func (t *Decider) prepareRetry(answer Answer, now time.Time) bool {
	d := t.draft
	switch {
	case answer.Cause == journal.TooLong && d.shorten(t.rememberedView(now)):
		return true
	case answer.Cause == journal.Rejected && d.leaveOutSuspects():
		return true
	case answer.Permanent:
		return false
	}
	if answer.Cause == journal.TooLong || answer.Cause == journal.Rejected || d.suspecting {
		d.view = t.rememberedView(now) // Less did not help.
		d.suspecting = false
	}
	d.errors.add(answer)
	if answer.Cause != journal.Limited && d.errors.all >= t.policy.ModelAttempts/2 {
		d.view.tight = true // An agent may tell of too long a prompt with nothing but a 500.
	}
	if answer.Cause == journal.Unusable {
		return t.askAgain()
	}
	if t.policy.exhausted(d.errors, answer, now.Sub(d.record.Calls[0].Started)) {
		historyMayBeTheCause := answer.Cause == "" && answer.Unserved < t.policy.ModelRetryFor
		return t.policy.LastResort && historyMayBeTheCause && d.leaveOutAll()
	}
	wait := modelBackoff.Seeded(d.errors.all, d.inputs[0].Seq)
	if answer.OwnLimit { // The worker's pace keeps to any other Retry-After.
		wait = max(wait, answer.RetryAfter)
	}
	t.notBefore = now.Add(wait)
	d.waiting = true
	return true
}

// askAgain reports whether another call follows an unusable answer. The model is up, so there is nothing to
// wait for, and each call is paid for. The last one goes without the history, which may be the cause.
func (t *Decider) askAgain() bool {
	left := t.policy.ModelAttempts - t.draft.errors.unusable
	if left == 1 && t.policy.LastResort {
		t.draft.leaveOutAll()
	}
	return left > 0
}

func (c *errorCounts) add(answer Answer) {
	c.all++
	switch {
	case answer.Cause == journal.Unusable:
		c.unusable++
	case !answer.OthersServed && !answer.OwnLimit: // It may be an outage.
	case answer.Cause == journal.Limited, answer.OthersFail:
		c.passedOver++
	default:
		c.own++
	}
}

// exhausted reports whether a draft has waited enough.
func (p Policy) exhausted(errors errorCounts, latest Answer, age time.Duration) bool {
	switch {
	case latest.Unserved >= p.ModelRetryFor:
		return true
	case latest.OwnLimit && latest.RetryAfter > p.ModelRetryFor:
		return true
	case errors.own > 0 && errors.own+1 >= p.ModelAttempts:
		// A first error says nothing of whose fault it is, so it counts only beside a later one.
		return true
	}
	return errors.passedOver >= limits.PassedOver && age >= p.ModelRetryFor
}
