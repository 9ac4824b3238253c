package turn

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/kv"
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
	record    journal.Draft
	after     uint64 // the last outcome when it began
	inputs    []Input
	protected bool
	running   bool
	answer    *Answer // set once no call follows
}

func (t *Turn) nextForPending(now time.Time) Step {
	if t.tenure != holding {
		return Yield{}
	}
	if window := t.window(); now.Before(window.Due) {
		return Debounce{Window: window}
	}
	inputs := t.log.batch()
	if err := inputs[0].CheckSize(); err != nil {
		return t.append(t.outcome(inputs, Answer{Error: err.Error()}, now))
	}
	return t.generate(inputs, 1)
}

// window opens with the oldest pending message, and again at each discard.
func (t *Turn) window() kv.Timer {
	oldest, newest := t.log.pending[0], t.log.pending[len(t.log.pending)-1]
	window := kv.Timer{Version: oldest.Seq, Opened: Later(oldest.At, t.log.waste.reopened)}
	for _, in := range t.log.pending {
		if !in.At.After(window.Opened) {
			window.Version = in.Seq
		}
	}
	window.Due = Later(t.policy.due(window.Opened, newest.At), t.notBefore)
	return window
}

func (t *Turn) generate(inputs []Input, attempt int) Generate {
	return Generate{ID: t.id(inputs), Attempt: attempt, History: heard(t.log.last.history()), Messages: inputs}
}

// id names a turn after its oldest message, so it is the same for every draft
// on every worker. The time keeps it unique across streams.
func (t *Turn) id(inputs []Input) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", t.key, inputs[0].Seq, inputs[0].At.UnixNano()))
	return "turn_" + hex.EncodeToString(sum[:12])
}

// Began says that the call of a [Generate] has started.
func (t *Turn) Began(step Generate, now time.Time) {
	if t.draft == nil {
		backlog := len(step.Messages) < len(t.log.pending) // A new message would not change this prompt.
		t.draft = &draft{
			record:    journal.Draft{Worker: t.worker, Opened: t.window().Opened, Closed: now},
			after:     t.log.last.seq,
			inputs:    step.Messages,
			protected: backlog || t.policy.protects(t.log.waste.superseded),
		}
	}
	t.draft.running = true
	t.draft.record.Calls = append(t.draft.record.Calls, journal.Call{Started: now})
}

// Returned takes the result of a model call.
func (t *Turn) Returned(answer Answer, now time.Time) {
	d, answer := t.draft, withinLimits(answer)
	calls := len(d.record.Calls)
	call := &d.record.Calls[calls-1]
	call.Ended, call.Usage, call.Error, d.running = now, answer.Usage, answer.Error, false
	switch {
	case answer.Cancelled:
	case answer.Error == "" || answer.Permanent || calls >= t.policy.ModelAttempts:
		d.answer = &answer
	default:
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
	switch {
	case reason != "":
		record := d.record
		record.Discarded = reason
		return t.append(journal.Discard{After: d.after, At: now, Draft: record})
	case d.running:
		return Await{}
	case d.answer != nil:
		return t.append(t.outcome(d.inputs, *d.answer, now))
	case now.Before(t.notBefore):
		return Await{Until: t.notBefore}
	default:
		return t.generate(d.inputs, len(d.record.Calls)+1)
	}
}

// reasonToDiscard spares a finished draft when the lease is lost: it is paid
// for, and the commit's condition is what makes it safe.
func (t *Turn) reasonToDiscard() journal.Reason {
	switch d := t.draft; {
	case d.after != t.log.last.seq:
		return journal.Answered
	case !d.protected && len(t.log.pending) > len(d.inputs):
		return journal.Superseded
	case d.answer == nil && (t.tenure == abandoned || t.tenure == retiring && !d.running):
		return journal.Interrupted
	}
	return ""
}

func (t *Turn) outcome(inputs []Input, answer Answer, now time.Time) journal.Outcome {
	waste := t.log.waste
	o := journal.Outcome{
		ID: t.id(inputs), At: now, Previous: t.log.last.seq, Through: inputs[len(inputs)-1].Seq,
		Overtaken: len(t.log.pending) > len(inputs), History: t.log.last.history(),
		Drafts: waste.drafts, Discards: waste.count, Usage: waste.usage, Wasted: waste.usage,
	}
	for _, in := range inputs {
		o.Covers, o.Answers = append(o.Covers, in.Seq), append(o.Answers, in.ID)
	}
	if t.draft != nil {
		o.Drafts, o.Usage = append(slices.Clip(o.Drafts), t.draft.record), o.Usage.Plus(t.draft.record.Usage())
	}
	switch {
	case answer.Error != "":
		// These messages stay out of the history, or they could fail every later turn too.
		o.Result, o.Error = journal.Failed, answer.Error
	case strings.TrimSpace(answer.Text) == "":
		o.Result, o.History = journal.Silent, extend(o.History, linesOf(inputs)...)
	default:
		o.Result, o.Text, o.History = journal.Replied, answer.Text, extend(o.History, linesOf(inputs)...)
	}
	return o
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
