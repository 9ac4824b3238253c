package turn

import (
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/ledger"
	"github.com/turngate/turngate/internal/limits"
)

// Answer is what came of a model call.
type Answer struct {
	Text       string
	Usage      *journal.Usage
	Error      string // empty on success
	Permanent  bool
	Cancelled  bool // by this worker
	RetryAfter time.Duration
}

// draft is this worker's try at answering, until the log has it.
type draft struct {
	record    journal.Draft // its Closed lies ahead while it is speculative
	after     uint64        // the last outcome when it began
	seen      uint64        // the last entry then
	inputs    []ledger.Input
	history   []journal.Line // in the prompt of its latest call
	corrected bool           // a line of that history has been edited or deleted
	cancelled journal.Reason // it stays discarded, even if an edit is undone
	protected bool
	running   bool
	claiming  bool    // the model waits to hear whether it is fresh
	answer    *Answer // set once no call follows
}

func (t *Turn) generate(inputs []ledger.Input, attempt int, speculative bool) Generate {
	return Generate{
		ID: t.idOf(inputs), Attempt: attempt, History: t.log.Heard(), Messages: inputs,
		Speculative: speculative, Backlog: len(inputs) < len(t.log.Pending),
	}
}

// Began says that the call of a [Generate] has started.
func (t *Turn) Began(step Generate, now time.Time) {
	if t.draft == nil {
		window := t.window()
		t.draft = &draft{
			record:    journal.Draft{Worker: t.worker, Opened: window.Opened, Closed: Later(now, window.Due), Speculative: now.Before(window.Due)},
			after:     t.log.Last.Seq,
			seen:      t.log.Tail,
			inputs:    step.Messages,
			protected: step.Backlog || t.policy.protects(t.log.Waste.Superseded), // A new message would not change a full prompt.
		}
	}
	t.draft.running, t.draft.history = true, step.History
	t.draft.record.Calls = append(t.draft.record.Calls, journal.Call{Started: now})
}

// notice holds a speculative draft for longer while the person types, and
// marks one whose history changes under it.
func (d *draft) notice(policy Policy, entry journal.Entry) {
	c, _ := entry.Body.(journal.Control)
	if c.Kind == journal.Typing && d.within(entry.At) {
		d.record.Closed = Later(d.record.Closed, policy.due(d.record.Opened, entry.At))
	}
	d.corrected = d.corrected || ledger.Corrects(c, d.history)
}

// within reports whether the window of a speculative draft is still open at a time.
func (d *draft) within(at time.Time) bool { return d.record.Speculative && at.Before(d.record.Closed) }

func (d *draft) call() *journal.Call { return &d.record.Calls[len(d.record.Calls)-1] }

// Claiming says that the running model asks whether it is fresh. A [Grant] or a [Cancel] follows.
func (t *Turn) Claiming() { t.draft.claiming = true }

// Granted takes the result of a [Grant].
func (t *Turn) Granted() { t.draft.claiming = false }

// claimed reports whether the log has a claim by the draft's latest call.
func (t *Turn) claimed() bool {
	claim := t.log.Claim
	return claim != nil && claim.Worker == t.worker && claim.Call.Equal(t.draft.call().Started)
}

// Cancelling says that the call is about to be told to stop, so whatever it returns is void.
func (t *Turn) Cancelling() { t.draft.cancelled = t.reasonToDiscard() }

// Returned takes the result of a model call.
func (t *Turn) Returned(answer Answer, now time.Time) {
	d, answer := t.draft, withinLimits(answer)
	call, calls := d.call(), len(d.record.Calls)
	call.Ended, call.Usage, call.Error, d.running = now, answer.Usage, answer.Error, false
	if answer.Cancelled {
		return
	}
	if d.claiming = false; answer.Error == "" || answer.Permanent || calls >= t.policy.ModelAttempts || t.claimed() {
		d.answer = &answer
	} else {
		t.notBefore = now.Add(max(answer.RetryAfter, modelBackoff.Seeded(calls, d.inputs[0].Seq)))
	}
}

func withinLimits(answer Answer) Answer {
	if encoded, _ := journal.Marshal(answer.Text); len(encoded) > limits.ReplyText { // A string always encodes.
		answer.Error = fmt.Sprintf("the answer has %d bytes, and a reply may have %d; ask the model for less", len(encoded), limits.ReplyText)
		answer.Permanent = true
	}
	if answer.RetryAfter > limits.ModelRetryAfter {
		answer.Error = fmt.Sprintf("the model asked for a wait of %v: %s", answer.RetryAfter, answer.Error)
		answer.Permanent = true
	}
	return answer
}

func (t *Turn) nextForDraft(now time.Time) Step {
	d, reason := t.draft, t.reasonToDiscard()
	if reason == "" && t.tenure == abandoned && d.within(now) {
		reason = journal.Interrupted // There is no time to wait for its window.
	}
	switch {
	case reason != "":
		record := d.record
		record.Discarded = reason
		return t.append(journal.Discard{After: d.after, At: now, Draft: record})
	case (d.claiming || d.answer != nil) && d.within(now):
		return Await{Until: d.record.Closed}
	case d.claiming && d.running:
		return t.nextForClaim()
	case d.running:
		return Await{}
	case d.answer != nil:
		return t.append(t.answered(d.inputs, *d.answer, now))
	case now.Before(t.notBefore):
		return Await{Until: t.notBefore}
	default:
		return t.generate(d.inputs, len(d.record.Calls)+1, d.within(now))
	}
}

func (t *Turn) nextForClaim() Step {
	if t.claimed() {
		return Grant{}
	}
	claim := journal.Claim{ID: t.idOf(t.draft.inputs), Worker: t.worker, Call: t.draft.call().Started}
	claim.Covers, claim.Answers = identify(t.draft.inputs)
	return t.append(claim)
}

// reasonToDiscard spares a finished draft when the lease is lost: it is paid
// for, and the commit's condition is what makes it safe.
func (t *Turn) reasonToDiscard() journal.Reason {
	d, closure, pending := t.draft, t.log.Closure, t.log.Pending
	unchanged := func(a, b ledger.Input) bool { return a.Seq == b.Seq && a.Text == b.Text }
	switch {
	case d.after != t.log.Last.Seq:
		return journal.Answered
	case closure != nil && closure.Result != journal.Withdrawn:
		return journal.Halted
	case d.cancelled != "":
		return d.cancelled
	case closure != nil || !slices.EqualFunc(d.inputs, pending[:min(len(d.inputs), len(pending))], unchanged):
		return journal.Edited
	case d.corrected && !t.claimed():
		return journal.Edited
	case t.log.Claim != nil && !t.claimed():
		return journal.Answered
	}
	if reason := t.staleness(); reason != "" {
		return reason
	}
	if d.answer == nil && (t.tenure == abandoned || t.tenure == retiring && !d.running) {
		return journal.Interrupted
	}
	return ""
}

// staleness is what newer messages mean for the draft. One that asks whether it
// is fresh gets the true answer, even if it is protected.
func (t *Turn) staleness() journal.Reason {
	d := t.draft
	newer := slices.IndexFunc(t.log.Pending, func(in ledger.Input) bool { return in.Seq > d.seen })
	switch {
	case newer < 0 || t.claimed():
		return ""
	case d.within(t.log.Pending[newer].At):
		return journal.Early
	case !d.protected || d.claiming:
		return journal.Superseded
	}
	return ""
}

func (d *draft) recordedIn(body journal.Body) bool {
	switch body := body.(type) {
	case journal.Outcome:
		return slices.ContainsFunc(body.Drafts, d.record.Is)
	case journal.Discard:
		return body.Draft.Is(d.record)
	}
	return false
}
