package story

import (
	"errors"
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

func TestAFailedWakeUpIsRetriedOnce(t *testing.T) {
	wake := journal.Wake{Note: "ask how it went"}
	failure := journal.Outcome{Result: journal.Failed, Covers: []uint64{1}, Through: 1}
	for name, c := range map[string]struct {
		since []journal.Body
		want  int
	}{
		"at first":        {want: 1},
		"after a retry":   {since: []journal.Body{wake}},
		"after a message": {since: []journal.Body{journal.Message{Message: chat.Message{ID: "m", Text: "fine"}}}},
	} {
		planner := RetryPlanner{Seq: 2}
		for i, body := range append([]journal.Body{wake, failure}, c.since...) {
			planner.Apply(journal.Entry{Seq: uint64(i + 1), Body: body})
		}
		if plan, err := planner.Plan(time.Time{}); err != nil || len(plan.Entries) != c.want {
			t.Errorf("%s the plan has %v, %v; want %d entries", name, plan.Entries, err, c.want)
		}
	}
}

func TestOnlyASayIsSentAgainDuringAPause(t *testing.T) {
	for speaker, want := range map[chat.Role]error{chat.Staff: nil, "": ErrPaused} {
		planner := RetryPlanner{Seq: 2}
		planner.Apply(journal.Entry{Seq: 2, Body: journal.Outcome{Result: journal.Replied, Through: 1, Speaker: speaker, Pause: &journal.Pause{}}})
		planner.Apply(journal.Entry{Seq: 3, Body: journal.Receipt{Reply: 2, Attempt: 1, Result: journal.Undelivered}})
		if _, err := planner.Plan(time.Time{}); !errors.Is(err, want) {
			t.Errorf("for the speaker %q the error is %v; want %v", speaker, err, want)
		}
	}
}

func TestARetryThatAPauseCutShortRemembersWhatHadArrived(t *testing.T) {
	planner := RetryPlanner{Seq: 1}
	planner.Apply(journal.Entry{Seq: 1, Body: journal.Outcome{Result: journal.Replied, Sent: []journal.Part{{Receiver: "chat", Result: journal.Delivered}}}})
	planner.Apply(journal.Entry{Seq: 2, Body: journal.Receipt{Reply: 1, Attempt: 1, Result: journal.Cancelled}})
	if plan, err := planner.Plan(time.Time{}); err != nil || len(plan.Entries[0].(journal.Resend).Outcome.Sent) != 1 {
		t.Errorf("got %+v, %v", plan, err)
	}
}
