package turn

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/limits"
)

// outcome ends inputs, and takes its snapshot at through.
func (t *Decider) outcome(result journal.Result, inputs []ledger.Input, through uint64, now time.Time) *journal.Outcome {
	waste, then := t.log.Waste, t.log.State
	if through < t.log.Tail {
		then = t.log.At(through)
	}
	o := &journal.Outcome{
		ID: t.id(through, now), Result: result, At: now, Previous: t.log.Last.Seq, Through: through, Unsaid: firstSay(then.Says, through),
		History: then.History, Pause: then.Pause, Wait: then.Wait, Recap: then.Recap, State: then.Own, Wake: then.Wake, Fit: t.rememberedView(now).fit, Claimed: t.log.Claim != nil,
		Drafts: waste.Drafts, Discards: waste.Count, Usage: waste.Usage, Wasted: waste.Usage, Habit: t.habitToStore(),
	}
	o.Covers, o.Answers = identify(inputs)
	o.Trace = ledger.TraceOf(inputs)
	o.Writers = then.Writers
	if len(inputs) > 0 {
		o.ID = t.idOf(inputs)
	}
	if len(inputs) > 0 || o.Claimed {
		o.Recap = t.log.RecapOf(result, inputs, then.Recap)
	}
	// Whoever was told of a failure is not told again when an operator's retry fails too.
	untold := slices.ContainsFunc(inputs, func(in ledger.Input) bool { return in.Retry.Seq == 0 && in.Wake == nil })
	if notice := t.policy.Notice; result == journal.Failed && untold && notice.Text != "" {
		o.Notice, o.Metadata = &notice, metadataOf(inputs)
	}
	o.Handover = t.policy.HandsOver && result == journal.Failed && untold
	for _, in := range t.log.Deleted {
		if in.Seq <= through && len(o.Deleted) < limits.PromptMessages {
			o.Deleted = append(o.Deleted, in.Seq)
		}
	}
	// Failed messages stay out of the history, or they could fail every later turn too.
	if remembered := result == journal.Replied || result == journal.Silent || result == journal.TakenOver; remembered && then.EarlyEnd == nil {
		o.History = t.policy.History.Extend(o.History, inputs...)
	}
	o.History = t.policy.History.Storable(o.History)
	if last := &t.log.Last.Outcome; now.Sub(last.LastCall()) < limits.CacheTime {
		o.Called, o.Recalled = last.LastCall(), last.Recalled
	}
	return o
}

// metadataOf is that of the newest message that has any, unless it is too large to pass on.
func metadataOf(inputs []ledger.Input) json.RawMessage {
	for _, in := range slices.Backward(inputs) {
		if len(in.Metadata) > 0 && len(in.Metadata) <= limits.Metadata {
			return in.Metadata
		}
	}
	return nil
}

func identify(inputs []ledger.Input) (seqs []uint64, ids []string) {
	for _, in := range inputs {
		if seqs = append(seqs, in.Seq); in.Wake == nil {
			ids = append(ids, in.ID)
		}
	}
	return seqs, ids
}

// idOf names a turn after its oldest message, so it is the same for every draft on every worker.
func (t *Decider) idOf(inputs []ledger.Input) string { return t.id(inputs[0].Seq, inputs[0].At) }

const turnPrefix = "turn_"

// id has the time to keep it unique across streams.
func (t *Decider) id(seq uint64, at time.Time) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", t.key, seq, at.UnixNano()))
	return turnPrefix + hex.EncodeToString(sum[:12])
}

// replyID returns an id for the reply, or "" if the turn's id will do. That is named after the first message, so a restore can repeat it:
//
//  1. Message 1 is pending, and a backup is made.
//  2. Message 1 is answered, and the backup is restored.
//  3. Message 2 joins the turn. A receiver would drop this reply to both as a repeat.
//
// So the reply is named after the last message, unless a worker has been connected from the first to the last.
func (t *Decider) replyID(inputs []ledger.Input) string {
	first, last, unbroken := inputs[0], inputs[len(inputs)-1], t.counter.Unbroken
	counted := !first.At.Before(unbroken.From) && !last.At.After(unbroken.To)
	if len(inputs) == 1 || !first.At.Before(t.connected) || counted {
		return ""
	}
	return strings.Replace(t.id(last.Seq, last.At), turnPrefix, "reply_", 1)
}

// answered ends the oldest pending messages with what the model made of them.
func (t *Decider) answered(inputs []ledger.Input, answer Answer, now time.Time) *journal.Outcome {
	o := t.ended(inputs, t.through(inputs), answer, now)
	d := t.draft
	if d == nil {
		return o
	}
	if answer.Error == "" && d.view.worthKeeping(d.inputs) {
		o.Fit = d.view.fit
		o.Fit.Until = now.Add(limits.FitTime)
	}
	d.notePrompt(o)
	return withDraft(o, d.record)
}

// notePrompt records where the draft's history and images began, so that the next prompt can begin there too.
func (d *draft) notePrompt(o *journal.Outcome) {
	o.Recalled = ""
	if len(d.recalled) > 0 {
		o.Recalled = d.recalled[len(d.recalled)-1].String()
	}
	if o.Fit.Ceiling > 0 && len(d.history) > 0 {
		o.Fit.From = d.history[0].ID
	}
}

// through is the last entry that an outcome of the oldest pending messages deals with.
func (t *Decider) through(inputs []ledger.Input) uint64 {
	if len(t.log.Pending) > len(inputs) {
		return t.log.Pending[len(inputs)].Seq - 1
	}
	return t.log.Tail
}

func (t *Decider) ended(inputs []ledger.Input, through uint64, answer Answer, now time.Time) *journal.Outcome {
	var o *journal.Outcome
	switch {
	case answer.Error != "":
		o = t.outcome(journal.Failed, inputs, through, now)
	case answer.Abandoned:
		o = t.outcome(journal.Withdrawn, inputs, through, now)
	case strings.TrimSpace(answer.Text) == "" && !answer.NeedsNoText():
		o = t.outcome(journal.Silent, inputs, through, now)
	default:
		o = t.outcome(journal.Replied, inputs, through, now)
		o.Text, o.Truncated, o.Extras = answer.Text, answer.Truncated, answer.Extras
		o.Asked, o.Metadata = inputs[len(inputs)-1].At, metadataOf(inputs)
	}
	if o.Result == journal.Replied || o.Notice != nil {
		o.ReplyID = t.replyID(inputs)
	}
	o.Overtaken = slices.ContainsFunc(t.log.Pending, func(in ledger.Input) bool { return in.Seq > through })
	o.Completion, o.Joined, o.Abandoned = answer.Completion, answer.Joined, answer.Abandoned
	o.Error, o.Cause = answer.Error, answer.Cause
	if o.Error == "" {
		o.Memory = answer.Memory
		applyEffects(o, answer.Effects, metadataOf(inputs), t.committedAfter())
		o.Handover = t.policy.HandsOver && o.Effects.Pause
	}
	switch {
	case o.Effects.Pause, o.Handover:
		o.Wait = ledger.WithHandover(o.Wait, inputs)
	case o.Result == journal.Replied && len(o.Wait) > 0:
		o.Relieves = ledger.Relieves(inputs)
	}
	return o
}

// committedAfter is the last entry that comes before the commit of the current turn. A prepare has that place already.
func (t *Decider) committedAfter() uint64 {
	if t.log.Prepare != nil {
		return t.log.Prepare.Seq
	}
	return t.log.Tail
}

// applyEffects changes an outcome's snapshot. Input after its Through then applies on top, and so may call the wake-up off.
func applyEffects(o *journal.Outcome, e journal.Effects, metadata json.RawMessage, committedAfter uint64) {
	o.Effects = journal.Applied{State: e.State != nil, Pause: e.Pause != nil, Wake: e.Wake != nil}
	if string(e.State) == "null" {
		o.State = nil
	} else if len(e.State) > 0 {
		o.State = e.State
	}
	if e.Pause != nil {
		pause := *ledger.LongerPause(o.Pause, o.At, *e.Pause, "the agent has handed over")
		if committedAfter > o.Through {
			pause.After = committedAfter
		}
		o.Pause = &pause
	}
	if e.Wake != nil {
		o.Wake = &journal.Wake{At: o.At.Add(e.Wake.After), Note: e.Wake.Note, Metadata: metadata}
	}
}

func withDraft(o *journal.Outcome, committed journal.Draft) *journal.Outcome {
	o.Drafts = append(slices.Clip(o.Drafts), committed)
	o.Usage = o.Usage.Plus(committed.Usage())
	o.Called = time.Time{} // The draft has the time.
	return o
}

// closing records an early end, in several outcomes if it ends very many messages.
func (t *Decider) closing(c ledger.EarlyEnd, now time.Time) *journal.Outcome {
	if len(c.Inputs) > limits.PromptMessages {
		c.Inputs, c.Seq = c.Inputs[:limits.PromptMessages], c.Inputs[limits.PromptMessages].Seq-1
	}
	o := t.outcome(c.Result, c.Inputs, c.Seq, now)
	if c.Resend != nil {
		reply := c.Resend.Outcome
		o.Resends, o.ID, o.Text, o.Answers = c.Resend.Reply, reply.ID, reply.Text, reply.Answers
		o.ReplyID, o.Extras, o.Speaker, o.Author = reply.ReplyID, reply.Extras, reply.Speaker, reply.Author
		o.Overtaken, o.Truncated, o.Metadata, o.Sent = reply.Overtaken, reply.Truncated, reply.Metadata, reply.Sent
		o.Trace, o.Memory = reply.Trace, reply.Memory
		o.Handover, o.Relieves = reply.Handover, reply.Relieves
		o.Bounced = reply.Bounced
	}
	return o
}

// failedClaim ends a claimed turn that has no draft any more. Its side effects
// may have happened, so only an operator can run it again.
func (t *Decider) failedClaim(now time.Time) *journal.Outcome {
	claim := t.log.Claim
	through := slices.Max(claim.Covers)
	o := t.outcome(journal.Failed, t.log.At(through).Pending, through, now)
	o.ID, o.Covers, o.Answers = claim.ID, claim.Covers, claim.Answers
	o.Error = "the turn was claimed, and its worker then stopped"
	if drafts := t.log.Waste.Drafts; len(drafts) > 0 && drafts[len(drafts)-1].Discarded == journal.Edited {
		o.Error = "the turn was claimed, and one of its messages was then edited or deleted"
	}
	if t.log.Waste.Refused > 0 && t.log.Waste.Drafts[len(t.log.Waste.Drafts)-1].Discarded == journal.Refused {
		o.Error = "the turn was claimed, and its commit was then refused"
	}
	o.Error += "; check its side effects before you retry it"
	return o
}
