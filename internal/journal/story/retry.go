package story

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
)

// Why a failure cannot be retried yet.
var (
	ErrPaused = errors.New("the conversation is paused; resume it first")
	ErrInTurn = errors.New("the conversation is in the middle of a turn; retry when that has ended")
	// ErrSettling is an [ErrInTurn] whose turn needs no model and no further attempt, so that it ends in a moment.
	ErrSettling = fmt.Errorf("%w", ErrInTurn)
)

// RetryPlanner works out how to retry the failed outcome at Seq. It keeps only that turn's messages, but those whole, with their files.
type RetryPlanner struct {
	Seq uint64

	log         ledger.Ledger
	corrections Corrections
	outcome     journal.Outcome
	messages    []ledger.Input // that outcome's messages, unless already retried
	last        uint64         // the original sequence of the last of them
	newest      uint64         // the same for the whole conversation
	parts       []journal.Part
	bounced     []string // the ids of its parts that did not arrive after all
	resent      bool
	rerun       bool // a retry has stored some of the messages again
	halted      bool // a pause ended the delivery
	heard       bool // a chat service has taken the whole reply
	said        bool // staff or the application has said something since
}

// RetryPlan is what a retry appends: the messages of a failed turn, or a request to
// send a reply again. It has no entries if there is nothing left to do.
type RetryPlan struct {
	Entries []journal.Body
	// After is the condition of the first append, so that no delete or other retry comes between.
	After uint64
	// Claimed says that the failed turn may have had side effects.
	Claimed bool
	// Halted says that a pause ended the delivery, so a person may have answered instead.
	Halted bool
}

// Apply takes the conversation's next entry.
func (p *RetryPlanner) Apply(entry journal.Entry) {
	switch body := entry.Body.(type) {
	case journal.Outcome:
		if entry.Seq == p.Seq {
			p.found(body)
		}
	case journal.Message:
		isRepeated := func(in ledger.Input) bool { return in.ID == body.ID }
		p.rerun = p.rerun || body.Retry.Seq > 0 && slices.ContainsFunc(p.messages, isRepeated)
		p.messages = slices.DeleteFunc(p.messages, isRepeated)
		p.newest = max(p.newest, ledger.Input{Seq: entry.Seq, Message: body}.FirstSeq())
	case journal.Wake: // It is the retry of a wake-up, or a newer one.
		p.rerun = p.rerun || slices.ContainsFunc(p.messages, func(in ledger.Input) bool { return in.Wake != nil && in.Wake.At.Equal(body.At) })
		p.messages = slices.DeleteFunc(p.messages, func(in ledger.Input) bool { return in.Wake != nil })
	case journal.Receipt:
		if body.Reply == p.Seq {
			p.halted, p.heard = body.Result == journal.Cancelled, body.Heard
		}
		if body.Reply == p.Seq && len(body.Parts) > 0 { // A pause that comes before any receipt leaves one with none.
			p.parts = body.Parts
		}
	case journal.Say:
		p.said = p.said || entry.Seq > p.Seq
	case journal.Bounce:
		if body.Turn == p.outcome.ID {
			p.bounced = append(p.bounced, body.Message)
		}
	case journal.Resend:
		p.resent = p.resent || body.Reply == p.Seq
	}
	p.log.Apply(entry)
	p.corrections.Note(entry)
}

func (p *RetryPlanner) found(o journal.Outcome) {
	p.outcome, p.parts = o, o.Sent
	for _, in := range slices.Concat(p.log.Pending, p.log.Deleted) {
		if in.Seq <= o.Through {
			p.last = max(p.last, in.FirstSeq())
		}
	}
	p.messages = slices.DeleteFunc(slices.Clone(p.log.Pending), func(in ledger.Input) bool { return !slices.Contains(o.Covers, in.Seq) })
}

// corrected returns the messages that are left to retry, as they now read.
func (p *RetryPlanner) corrected() (inputs []ledger.Input) {
	for _, in := range p.messages {
		correction := p.corrections.at(in.ID, in.Seq)
		if correction.Edited {
			in.Text = correction.text
		}
		if !correction.Deleted {
			inputs = append(inputs, in)
		}
	}
	return inputs
}

// Writers returns, after the last entry, who has written in the conversation.
func (p *RetryPlanner) Writers() journal.Writers { return p.log.Writers }

// RetryPreview is what an operator should know before a retry.
type RetryPreview struct {
	// Text is the reply that would be sent, or the messages that would be answered.
	Text string
	// Late says that the conversation has moved on since.
	Late    bool
	Claimed bool
	// Resends is the reply that this one was a retry of, or 0. Late does not cover what was said between the two.
	Resends uint64
	// Dismissed says that there can be no retry.
	Dismissed bool
}

// Preview describes, after the last entry, what a retry would be about.
func (p *RetryPlanner) Preview() RetryPreview {
	if p.dismissed() {
		return RetryPreview{Dismissed: true}
	}
	late := p.said || p.newest > cmp.Or(p.last, p.outcome.Through)
	if p.outcome.Result == journal.Replied {
		return RetryPreview{Text: p.outcome.Text, Late: late, Resends: p.outcome.Resends}
	}
	var texts []string
	for _, in := range p.corrected() {
		texts = append(texts, in.Said())
		late = late || in.Retry.Late // An earlier retry has failed too.
	}
	return RetryPreview{Text: strings.Join(texts, "\n"), Late: late, Claimed: p.outcome.Claimed}
}

// Plan decides, after the last entry, how to retry.
func (p *RetryPlanner) Plan(now time.Time) (RetryPlan, error) {
	switch {
	case p.dismissed():
		return RetryPlan{}, ErrDismissed
	case p.corrections.Erased > p.outcome.Through:
		return RetryPlan{}, nil
	case p.outcome.IsOnlyHandover():
		return RetryPlan{Entries: []journal.Body{journal.Say{Handover: true}}, After: p.log.Tail}, nil
	case p.log.Pause.Holds(now) && !p.maySendInPause():
		return RetryPlan{}, ErrPaused
	case p.outcome.Result != journal.Replied:
		return p.planTurn(), nil
	case p.resent:
		return RetryPlan{}, nil
	case len(p.log.Pending) > 0 || p.log.Last.Receipt.Retrying():
		return RetryPlan{}, ErrInTurn
	case p.log.Newest != 0 || p.log.Last.Owed():
		return RetryPlan{}, ErrSettling
	}
	o := p.outcome
	sent := slices.DeleteFunc(slices.Clone(p.parts), func(part journal.Part) bool {
		return !part.Succeeded() || slices.Contains(p.bounced, part.Message)
	})
	again := journal.Outcome{ID: o.ID, ReplyID: o.ReplyID, Text: o.Text, Answers: o.Answers, Overtaken: o.Overtaken, Truncated: o.Truncated, Metadata: o.Metadata, Sent: sent}
	again.Extras, again.Speaker, again.Author = o.Extras, o.Speaker, o.Author
	again.Trace, again.Memory = o.Trace, o.Memory
	again.Handover, again.Relieves = o.Handover, o.Relieves
	again.Bounced = slices.Concat(o.Bounced, p.bounced)
	return RetryPlan{Entries: []journal.Body{journal.Resend{Reply: p.Seq, Outcome: again}}, After: p.log.Tail, Halted: p.halted}, nil
}

// maySendInPause reports whether the reply is a say, or has reached the person and still lacks the handover that goes with its pause.
func (p *RetryPlanner) maySendInPause() bool {
	return p.outcome.Speaker != "" || p.outcome.Result == journal.Replied && p.outcome.Handover && p.heard
}

func (p *RetryPlanner) planTurn() RetryPlan {
	plan := RetryPlan{After: p.log.Tail, Claimed: p.outcome.Claimed}
	for _, in := range p.corrected() {
		if in.Wake != nil {
			if p.newest < in.Seq { // Otherwise a message has called it off since.
				plan.Entries = append(plan.Entries, *in.Wake)
			}
			continue
		}
		in.Retry = journal.Retry{Seq: in.FirstSeq(), Late: in.Retry.Late || p.newest > p.last}
		plan.Entries = append(plan.Entries, in.Message)
	}
	return plan
}
