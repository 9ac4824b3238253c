package turn

import (
	"bytes"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/limits"
)

// draft is this worker's try at answering, until the log has it.
type draft struct {
	record                journal.Draft // its Closed lies ahead while it is speculative
	after                 uint64        // the last outcome when it began
	seen                  uint64        // the last entry then
	inputs                []ledger.Input
	view                  view
	history               []journal.Line   // in the prompt of its latest call
	recalled              []journal.FileID // the images of that history that the call showed, newest first
	hadState              bool             // it was shown a state
	reset                 bool             // a reset has cleared the history or the state that it was shown
	corrected             bool             // something that it was shown has been edited, deleted or reset
	cancelled             journal.Reason   // it stays discarded, even if an edit is undone
	protected             bool             // it has followed too many discards
	full                  bool             // a new message would not fit its prompt
	running               bool
	waiting               bool // for a model that is down or limiting
	errors                errorCounts
	suspected, suspecting bool    // its history, of causing an outage: ever, and in its latest call
	asking                *string // the note of a claim that waits for its verdict
	granted               int     // how many claims have had a yes
	answer                *Answer // set once no call follows
}

func (t *Decider) generate(inputs []ledger.Input, v view) Generate {
	history, leftOut := v.history(t.log.Heard(), inputs)
	leftOut.Messages = v.deferred
	step := Generate{
		ID: t.idOf(inputs), Attempt: 1, Discarded: t.log.Waste.Count, History: history, Messages: inputs,
		Recap: t.log.Recap, State: t.log.Own, Refusal: t.lastRefusals(), Backlog: len(inputs) < len(t.log.Pending),
		LeftOut: leftOut, Cacheable: t.log.Warm && v.lasts(history, inputs), Spare: v.hasSpare(history, inputs),
	}
	if t.policy.RecallImages {
		step.Recalled = recalledImages(history, t.oldestCachedImage())
	}
	if t.policy.ReadsFiles {
		earlier := recentReadables(history)
		shown := v.reading.of(earlier)
		step.Recalled = slices.Concat(shown, step.Recalled) // The oldest image stays last.
		step.LeftOut.Images = len(earlier) - len(shown)
		step.Unread = v.reading == readsNone
	}
	if v.textOnly || v.forgets {
		step.LeftOut.Images += len(step.Recalled)
		step.Recalled = nil
	}
	if step.TextOnly = v.textOnly && images(inputs) > 0; step.TextOnly {
		step.LeftOut.Images += images(inputs)
	} else if step.Unread {
		step.LeftOut.Images += readables(inputs)
	}
	return step
}

func (t *Decider) oldestCachedImage() string {
	if !t.log.Warm {
		return ""
	}
	return t.log.Last.Outcome.Recalled
}

// Began says that the call of a [Generate] has started.
func (t *Decider) Began(step Generate, now time.Time) {
	if t.draft == nil {
		window := t.window()
		t.draft = &draft{
			record:    journal.Draft{Worker: t.worker, Opened: window.Opened, Closed: Later(now, window.Due), Speculative: now.Before(window.Due), Why: window.Why},
			after:     t.log.Last.Seq,
			seen:      t.log.Tail,
			inputs:    step.Messages,
			view:      t.rememberedView(now),
			protected: t.policy.protects(t.log.Waste.Superseded),
			full:      step.Backlog,
			hadState:  len(step.State) > 0,
		}
	}
	t.draft.running, t.draft.waiting, t.draft.history = true, false, step.History
	t.draft.recalled = step.Recalled
	t.draft.addCall(journal.Call{Started: now, LeftOut: step.LeftOut})
}

// addCall keeps the first call, which identifies the draft, and the latest. The tokens of one that it drops pass to the next.
func (d *draft) addCall(call journal.Call) {
	calls := append(slices.Clone(d.record.Calls), call)
	if len(calls) > limits.ModelAttempts {
		calls[2].Usage = calls[2].Usage.Plus(calls[1].Usage)
		calls = slices.Delete(calls, 1, 2)
		d.record.MoreCalls++
	}
	d.record.Calls = calls
}

// notice holds a speculative draft for longer while the person types, marks one
// whose history or state changes under it, and sees where its memory has been stored.
func (d *draft) notice(policy Policy, entry journal.Entry) {
	c, _ := entry.Body.(journal.Control)
	if c.Kind == journal.Typing && d.within(entry.At) {
		d.record.Closed = Later(d.record.Closed, policy.due(d.record.Opened, entry.At))
	}
	d.reset = d.reset || c.Kind == journal.Reset && (len(d.history) > 0 || d.hadState)
	d.corrected = d.corrected || d.reset || ledger.Corrects(c, d.history)
	if memory, isMemory := entry.Body.(journal.Memory); isMemory && d.hasMemoryToStore() && bytes.Equal(memory.Value, d.answer.Remember) {
		d.answer.Memory, d.answer.Remember = memory.Ref(entry.Seq), nil
	}
}

// result is the answer to commit. A claimed draft outlives a reset, but its state would bring back what the reset has cleared.
func (d *draft) result() Answer {
	answer := *d.answer
	if d.reset {
		answer.Effects.State = nil
	}
	return answer
}

func (d *draft) hasMemoryToStore() bool {
	return d.answer != nil && d.answer.Error == "" && len(d.answer.Remember) > 0
}

// within reports whether the window of a speculative draft is still open at a time.
func (d *draft) within(at time.Time) bool { return d.record.Speculative && at.Before(d.record.Closed) }

func (d *draft) call() *journal.Call { return &d.record.Calls[len(d.record.Calls)-1] }

// Cancelling says that the call is about to be told to stop, so whatever it returns is void.
func (t *Decider) Cancelling() { t.draft.cancelled = t.reasonToDiscard() }

func (t *Decider) nextForDraft(now time.Time) Step {
	d, reason := t.draft, t.reasonToDiscard()
	if reason == "" && t.lease == abandoned && d.within(now) {
		reason = journal.Interrupted // There is no time to wait for its window.
	}
	switch {
	case reason != "":
		record := d.record
		record.Discarded = reason
		return t.append(journal.Discard{After: d.after, At: now, Draft: record})
	case (d.running || d.asking != nil || d.answer != nil) && d.within(now):
		return Await{Until: d.record.Closed}
	case d.asking != nil && d.running:
		return t.nextForClaim()
	case d.running:
		return Await{}
	case d.hasMemoryToStore():
		return t.append(journal.Memory{Size: len(d.answer.Remember), Value: d.answer.Remember})
	case d.answer != nil && d.answer.Error == "" && d.answer.Commit != nil:
		return t.prepare(d, now)
	case d.answer != nil:
		return t.end(t.answered(d.inputs, d.result(), now))
	case now.Before(t.notBefore):
		return Await{Until: t.notBefore}
	}
	step := t.generate(d.inputs, d.view)
	step.Attempt, step.Speculative = len(d.record.Calls)+d.record.MoreCalls+1, d.within(now)
	return step
}

// reasonToDiscard spares a finished draft when the lease is lost: it is paid
// for, and the commit's condition is what makes it safe.
func (t *Decider) reasonToDiscard() journal.Reason {
	d, earlyEnd, pending := t.draft, t.log.EarlyEnd, t.log.Pending
	unchanged := func(a, b ledger.Input) bool {
		return a.Seq == b.Seq && a.Text == b.Text && a.Transcript == b.Transcript
	}
	switch {
	case d.after != t.log.Last.Seq, t.log.Prepare != nil:
		return journal.Answered
	case earlyEnd != nil && earlyEnd.Result != journal.Withdrawn:
		return journal.Halted
	case d.cancelled != "":
		return d.cancelled
	case earlyEnd != nil || !slices.EqualFunc(d.inputs, pending[:min(len(d.inputs), len(pending))], unchanged):
		return journal.Edited
	case d.corrected && !t.claimed():
		return journal.Edited
	case t.log.Claim != nil && !t.claimed():
		return journal.Answered
	}
	if reason := t.staleness(); reason != "" {
		return reason
	}
	if d.answer == nil && (t.lease == abandoned || t.lease == retiring && !d.running) {
		return journal.Interrupted
	}
	return ""
}

// staleness is what newer messages mean for the draft. One that asks whether it
// is fresh gets the true answer, even if it is protected. One that only waits for
// the model has nothing to lose, so they join its turn. A request's draft is never
// protected, since its caller would run the tools that it asks for.
func (t *Decider) staleness() journal.Reason {
	d, newer := t.draft, t.firstNewer()
	if newer < 0 || t.claimed() || !t.isFollowed(d.inputs) {
		return ""
	}
	switch {
	case d.within(t.log.Pending[newer].At):
		return journal.Early
	case d.asking != nil, isRequest(d.inputs), !d.full && (!d.protected || d.waiting):
		return journal.Superseded
	}
	return ""
}

// firstNewer is the index of the first pending message that came after the draft began, or -1.
func (t *Decider) firstNewer() int {
	return slices.IndexFunc(t.log.Pending, func(in ledger.Input) bool { return in.Seq > t.draft.seen })
}

func (d *draft) recordedIn(body journal.Body) bool {
	switch body := body.(type) {
	case journal.Outcome:
		return slices.ContainsFunc(body.Drafts, d.record.Is)
	case journal.Discard:
		return body.Draft.Is(d.record)
	case journal.Prepare:
		return body.Draft.Is(d.record)
	}
	return false
}
