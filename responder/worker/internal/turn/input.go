package turn

import (
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/kv"
)

// nextForInput records whatever needs no model, and only then looks at the window.
func (t *Decider) nextForInput(now time.Time) Step {
	earlyEnd := t.log.EarlyEnd
	switch stub := t.nextStub(); {
	case stub > 0:
		return Fetch{Seq: stub}
	case t.claimHasFailed():
		return t.end(t.failedClaim(now))
	case t.isTimeToSay():
		return t.end(t.said(t.log.Says[0], now))
	case earlyEnd != nil:
		return t.end(t.closing(*earlyEnd, now))
	case len(t.log.Pending) == 0:
		return t.end(t.outcome(journal.Noted, nil, t.log.Tail, now))
	case t.wakeIsCalledOff():
		return t.end(t.outcome(journal.Noted, nil, t.log.Pending[0].Seq, now))
	}
	if messages := t.unlearned(); len(messages) > 0 {
		return Choose{Habit: t.habit(), Messages: messages}
	}
	inputs, window := t.policy.batch(t.log.Pending), t.window()
	if isRequest(inputs) && t.isFollowed(inputs) {
		return t.end(t.answered(inputs, Answer{Joined: true}, now))
	}
	tooLarge := inputs[0].CheckSize()
	if files := t.untranscribed(inputs); len(files) > 0 && tooLarge == nil {
		return Transcribe{Files: files}
	}
	early := t.maySpeculate(now) && tooLarge == nil
	switch {
	case now.Before(window.Due) && !early:
		return Debounce{Window: window}
	case tooLarge != nil:
		return t.end(t.answered(inputs, Answer{Error: tooLarge.Error()}, now))
	case t.log.Waste.Refused >= limits.Refusals:
		return t.end(t.answered(inputs, Answer{Error: fmt.Sprintf("the commits of %d drafts were refused", limits.Refusals)}, now))
	case t.gaveUp != nil:
		return t.end(t.answered(inputs, *t.gaveUp, now))
	}
	step := t.generate(inputs, t.rememberedView(now))
	step.Speculative = now.Before(window.Due)
	if !step.Speculative {
		step.Due = window.Due
	}
	return step
}

// claimHasFailed reports whether a claim is open with no draft, and no stop or pause has ended its turn.
func (t *Decider) claimHasFailed() bool {
	return t.log.Claim != nil && (t.log.EarlyEnd == nil || t.log.EarlyEnd.Result == journal.Withdrawn)
}

// maySpeculate reports whether the model may be called while the window is still open.
func (t *Decider) maySpeculate(now time.Time) bool {
	return t.policy.Speculate && t.log.Waste.Early < limits.EarlyCalls && !now.Before(t.notBefore)
}

// wakeIsCalledOff reports whether a message has followed a pending wake-up, even one that has since been deleted.
func (t *Decider) wakeIsCalledOff() bool {
	return t.log.Pending[0].Wake != nil && len(t.log.Pending)+len(t.log.Deleted) > 1
}

func (t *Decider) untranscribed(inputs []ledger.Input) []journal.FileID {
	if !t.policy.Transcribe {
		return nil
	}
	return ledger.Untranscribed(t.log.History, inputs)
}

// Transcribed takes the result of a [Transcribe].
func (t *Decider) Transcribed(transcript journal.Transcript) { t.transcript = &transcript }

// window opens with the oldest pending message, and again at each discard.
func (t *Decider) window() kv.Timer {
	oldest := t.log.Pending[0]
	window := kv.Timer{Version: oldest.Seq, Opened: Later(oldest.At, t.log.Waste.Reopened)}
	for _, in := range t.log.Pending {
		if !in.At.After(window.Opened) {
			window.Version = in.Seq
		}
	}
	due, why := t.learnedDue(window.Opened, t.log.Pending[len(t.log.Pending)-1])
	if why == "" {
		due = t.policy.due(window.Opened, t.log.Active)
	}
	if burst := oldestBurst(t.log.Pending); burst[len(burst)-1].Request.AtOnce {
		due, why = window.Opened, ""
	}
	window.Due, window.Why = Later(due, t.notBefore), why
	return window
}

// batch is the oldest pending messages that fit one prompt. One that can never
// fit is alone in its batch.
func (p Policy) batch(pending []ledger.Input) []ledger.Input {
	pending = oldestBurst(pending)
	size, attachments, encoded := 0, 0, 0
	for i, in := range pending {
		size, attachments = size+len(in.Said()), attachments+len(in.Attachments)
		if p.PromptBytes > 0 {
			data, _ := jsontext.Marshal(in.Message)                    // It was decoded from JSON.
			encoded += len(data) + len(in.Transcript) + len(in.Said()) // An agent gets the text twice.
			encoded += shelvedJSON(in.Shelved)
		}
		full := size > limits.PromptText || attachments > limits.PromptAttachments || i == limits.PromptMessages || encoded > p.PromptBytes
		if full || in.CheckSize() != nil {
			return slices.Clone(pending[:max(i, 1)])
		}
	}
	return slices.Clone(pending)
}
