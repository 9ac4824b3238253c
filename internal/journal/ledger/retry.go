package ledger

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
)

// Why a failure cannot be retried yet.
var (
	ErrPaused = errors.New("the conversation is paused; resume it first")
	ErrInTurn = errors.New("the conversation is in the middle of a turn; retry when that has ended")
)

// RetryPlanner works out from a conversation's entries how to retry the failed outcome at Seq.
type RetryPlanner struct {
	Seq uint64

	log      Ledger
	outcome  journal.Outcome
	messages []Input // that outcome's messages as they now read, unless already retried
	last     uint64  // the original sequence of the last of them
	newest   uint64  // the same for the whole conversation
	parts    []journal.Part
	bounced  []string // the service's ids of the parts that did not arrive after all
	resent   bool
	halted   bool   // a pause ended the delivery
	erased   uint64 // the last control that began an erase
	said     bool   // staff or the application has said something since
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
		p.drop(body.ID)
		p.newest = max(p.newest, Input{Seq: entry.Seq, Message: body}.FirstSeq())
	case journal.Wake: // It is the retry of a wake-up, or a newer one.
		p.messages = slices.DeleteFunc(p.messages, func(in Input) bool { return in.Wake != nil })
	case journal.Control:
		p.correct(body)
		if body.Erases() {
			p.erased = entry.Seq
		}
	case journal.Receipt:
		if body.Reply == p.Seq {
			p.halted = body.Result == journal.Cancelled
		}
		if body.Reply == p.Seq && len(body.Parts) > 0 { // A pause that comes before any receipt leaves one with none.
			p.parts = body.Parts
		}
	case journal.Say:
		p.said = p.said || entry.Seq > p.Seq
	case journal.Bounce:
		p.bounced = append(p.bounced, body.Message)
	case journal.Resend:
		p.resent = p.resent || body.Reply == p.Seq
	}
	p.log.Apply(entry)
}

func (p *RetryPlanner) found(o journal.Outcome) {
	p.outcome, p.parts = o, o.Sent
	for _, in := range slices.Concat(p.log.Pending, p.log.Deleted) {
		if in.Seq <= o.Through {
			p.last = max(p.last, in.FirstSeq())
		}
	}
	p.messages = slices.DeleteFunc(slices.Clone(p.log.Pending), func(in Input) bool { return !slices.Contains(o.Covers, in.Seq) })
}

func (p *RetryPlanner) drop(id string) {
	p.messages = slices.DeleteFunc(p.messages, func(in Input) bool { return in.ID == id })
}

func (p *RetryPlanner) correct(c journal.Control) {
	if c.Kind == journal.Delete {
		p.drop(c.ID)
	}
	for i, in := range p.messages {
		if c.Kind == journal.Edit && in.ID == c.ID {
			p.messages[i].Text = c.Text
		}
	}
}

// RetryPreview is what an operator should know before a retry.
type RetryPreview struct {
	// Text is the reply that would be sent, or the messages that would be answered.
	Text string
	// Late says that the conversation has moved on since.
	Late    bool
	Claimed bool
	// Resends is the reply that this one was a retry of, or 0. Late does not cover what was said between the two.
	Resends uint64
}

// Preview describes, after the last entry, what a retry would be about.
func (p *RetryPlanner) Preview() RetryPreview {
	late := p.said || p.newest > cmp.Or(p.last, p.outcome.Through)
	if p.outcome.Result == journal.Replied {
		return RetryPreview{Text: p.outcome.Text, Late: late, Resends: p.outcome.Resends}
	}
	var texts []string
	for _, in := range p.messages {
		texts = append(texts, in.Said())
		late = late || in.Retry.Late // An earlier retry has failed too.
	}
	return RetryPreview{Text: strings.Join(texts, "\n"), Late: late, Claimed: p.outcome.Claimed}
}

// Plan decides, after the last entry, how to retry.
func (p *RetryPlanner) Plan(now time.Time) (RetryPlan, error) {
	switch {
	case p.erased > p.outcome.Through:
		return RetryPlan{}, nil
	case p.log.Pause.Holds(now) && p.outcome.Speaker == "": // A say may be sent during a pause.
		return RetryPlan{}, ErrPaused
	case p.outcome.Result != journal.Replied:
		return p.planTurn(), nil
	case p.resent:
		return RetryPlan{}, nil
	case p.log.Newest != 0 || p.log.Last.Owed():
		return RetryPlan{}, ErrInTurn
	}
	o := p.outcome
	sent := slices.DeleteFunc(slices.Clone(p.parts), func(part journal.Part) bool {
		return part.Result != journal.Delivered || slices.Contains(p.bounced, part.Message)
	})
	again := journal.Outcome{ID: o.ID, ReplyID: o.ReplyID, Text: o.Text, Answers: o.Answers, Overtaken: o.Overtaken, Truncated: o.Truncated, Metadata: o.Metadata, Sent: sent}
	again.Extras, again.Speaker, again.Author = o.Extras, o.Speaker, o.Author
	again.Trace = o.Trace
	return RetryPlan{Entries: []journal.Body{journal.Resend{Reply: p.Seq, Outcome: again}}, After: p.log.Tail, Halted: p.halted}, nil
}

func (p *RetryPlanner) planTurn() RetryPlan {
	plan := RetryPlan{After: p.log.Tail, Claimed: p.outcome.Claimed}
	for _, in := range p.messages {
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
