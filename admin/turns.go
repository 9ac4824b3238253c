package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/names"
)

// lastAttemptsKept is how many of a reply's latest attempts a page of turns has, beside the first.
const lastAttemptsKept = 2

// Turn is what became of some input. Seq and Result are empty until it has ended.
type Turn struct {
	// Seq is the place of its outcome in the log.
	Seq    uint64 `json:"seq,omitempty"`
	Result string `json:"result,omitempty"`
	Error  string `json:"error,omitempty"`
	// Cause classifies Error, if that is known. It is over_budget if the daily budget was used up.
	Cause string `json:"cause,omitempty"`
	// Steps is what happened in it, in order.
	Steps []Step `json:"steps"`
	// Drafts is those that were discarded, and then the one that was committed.
	Drafts []Draft `json:"drafts,omitempty"`
	// Reply is what it sends, with only the names and ids of any files. Repeats says that an earlier turn has tried to send the same.
	Reply   *chat.Reply `json:"reply,omitempty"`
	Repeats bool        `json:"repeats,omitempty"`
	// Delivery is the end of the latest attempt to send it. Bounced says that a receiver accepted it, and then did not deliver it.
	Delivery *Step   `json:"delivery,omitempty"`
	Bounced  bool    `json:"bounced,omitempty"`
	Effects  Effects `json:"effects,omitzero"`
	// Failure is set if [Admin.Retry] accepts the turn, and Retried if it has. Resent says that the reply's retry is on the same page.
	Failure *Failure `json:"failure,omitempty"`
	Retried bool     `json:"retried,omitempty"`
	Resent  bool     `json:"resent,omitempty"`
	// Dismissed says that [Admin.Dismiss] has settled its failure.
	Dismissed bool `json:"dismissed,omitempty"`
}

// Draft is one try at answering: a window, and then one or more model calls.
type Draft = journal.Draft

// Effects is what a turn did beside sending its reply.
type Effects struct {
	Committed bool `json:"committed,omitempty"`
	// State is the agent's new state, or null if that was removed.
	State       json.RawMessage `json:"state,omitempty"`
	Paused      bool            `json:"paused,omitempty"`
	PausedUntil time.Time       `json:"paused_until,omitzero"`
	WakeAt      time.Time       `json:"wake_at,omitzero"`
	// Dropped says what was wrong with the extras that the reply went without.
	Dropped []string `json:"dropped,omitempty"`
}

// Turns is [Admin.Timeline] with a page of whole turns, which its limit counts. The first page also
// has what no outcome has ended yet. Of a reply's attempts, it has only the first and the last two.
func (a *Admin) Turns(ctx context.Context, conversation string, page Page) (Timeline, error) {
	key, keyErr := keyOf(conversation)
	found, pageErr := pageOf[Turn](page)
	if err := cmp.Or(keyErr, pageErr); err != nil {
		return Timeline{}, err
	}
	var entries []journal.Entry
	err := a.log.WalkTurns(ctx, key, page.Before, found.Limit, func(entry journal.Entry) { entries = append(entries, story.Abridge(entry)) })
	if err != nil {
		return Timeline{}, unavailable(err)
	}
	t, corrections, err := a.timeline(ctx, key, entries)
	if err != nil {
		return Timeline{}, err
	}
	shown := turnPage{key: key, entries: entries, corrections: corrections, older: page.Before > 0, retryable: t.Retryable}
	shown.Turns, t.Next = lastTurns(corrections.Story(entries), found.Limit, !shown.older)
	for _, turn := range shown.Turns {
		if described := shown.describe(turn); len(described.Steps) > 0 { // An open turn may have had only a bounce.
			t.Turns = append(t.Turns, described)
		}
		t.Events = append(t.Events, eventsOf(withAttemptsFolded(turn), corrections)...)
	}
	slices.SortFunc(t.Events, func(x, y Event) int { return cmp.Compare(x.Seq, y.Seq) })
	return t, nil
}

// lastTurns returns the last n turns that have ended, and if withOpen the one that has not.
// If there are earlier turns, next is the first outcome that it keeps.
func lastTurns(s story.Story, n int, withOpen bool) (kept []*story.Turn, next uint64) {
	ended := slices.Index(s.Turns, s.LastEnded()) + 1
	first := max(0, ended-n)
	if first > 0 {
		next = s.Turns[first].Seq
	}
	if withOpen {
		return s.Turns[first:], next
	}
	return s.Turns[first:ended], next
}

func withAttemptsFolded(turn *story.Turn) []journal.Entry {
	return slices.DeleteFunc(slices.Clone(turn.Entries), func(entry journal.Entry) bool {
		_, number := journal.AttemptOf(entry.Body)
		return number > 1 && number <= turn.Attempts-lastAttemptsKept
	})
}

// turnPage is the turns of one page, with what it takes to describe them.
type turnPage struct {
	story.Story
	key         names.Key
	entries     []journal.Entry
	corrections *story.Corrections
	older       bool // it is not the first page
	retryable   []uint64
}

func (p turnPage) describe(turn *story.Turn) Turn {
	o := turn.Outcome
	t := Turn{
		Seq: turn.Seq, Result: string(o.Result), Error: o.Error, Cause: string(o.Cause), Steps: p.stepsOf(turn), Drafts: turn.Drafts(),
		Repeats: o.Resends > 0, Resent: turn.Resent, Bounced: len(turn.Bounces) > 0, Effects: effectsIn(o),
	}
	if o.HasReply() {
		t.Reply = new(o.Reply(p.key, turn.Seq))
		t.Reply.Attachments = withFileIDs(turn.Seq, o.Attachments)
	}
	if len(turn.Receipts) > 0 {
		t.Delivery = new(stepOf(turn.Receipts[len(turn.Receipts)-1]))
	}
	switch {
	case turn.Dismissed:
		t.Dismissed = true
	case slices.Contains(p.retryable, turn.Seq):
		t.Failure = p.failureOf(turn)
	default:
		t.Retried = turn.Retried() || p.older && turn.Failed() // The retry may be on a newer page.
	}
	return t
}

func (p turnPage) failureOf(turn *story.Turn) *Failure {
	o := turn.Outcome
	f := Failure{Conversation: p.key.Conversation(), Seq: turn.Seq, Stage: string(journal.TurnStage), At: o.At, Answers: append([]string{}, o.Answers...), Error: o.Error}
	if o.Result != journal.Failed {
		f.Stage, f.Error = string(journal.DeliveryStage), turn.Receipt().Cause()
	}
	f.preview(func(seq uint64) story.RetryPreview {
		planner := story.RetryPlanner{Seq: seq}
		for _, entry := range p.entries {
			planner.Apply(p.corrections.Correct(entry))
		}
		return planner.Preview()
	})
	f.Late = f.Late || p.older
	return &f
}

func effectsIn(o journal.Outcome) Effects {
	e := Effects{Committed: o.Effects.Commit != "", State: o.State, Paused: o.Effects.Pause, Dropped: o.Dropped}
	if o.Effects.State && o.State == nil {
		e.State = json.RawMessage("null")
	}
	if o.Effects.Pause && o.Pause != nil {
		e.PausedUntil = o.Pause.Until
	}
	if o.Effects.Wake && o.Wake != nil {
		e.WakeAt = o.Wake.At
	}
	return e
}
