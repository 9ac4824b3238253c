package channel

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal"
)

func TestTheControlThatACustodyNeeds(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	opened := journal.Control{Kind: journal.PauseControl, Edited: at(5)}
	claimed := journal.Control{Kind: journal.PauseControl, For: "1m", Edited: at(5)}
	operators := journal.Control{Kind: journal.PauseControl}
	for name, c := range map[string]struct {
		log     []journal.Control
		custody Custody
		want    journal.ControlKind
	}{
		"a plain message":                    {nil, Custody{Holder: WithBot, At: at(6)}, ""},
		"a return that was missed":           {[]journal.Control{opened}, Custody{Holder: WithBot, At: at(6)}, journal.Resume},
		"a message from before the opening":  {[]journal.Control{opened}, Custody{Holder: WithBot, At: at(4)}, ""},
		"a message just after a staff reply": {[]journal.Control{claimed}, Custody{Holder: WithBot, At: at(6)}, ""},
		"a message in an operator's pause":   {[]journal.Control{operators}, Custody{Holder: WithBot, At: at(6)}, ""},
		"a return in an operator's pause":    {[]journal.Control{operators}, Custody{Holder: WithBot, At: at(6), Changed: true}, journal.Resume},
		"a message to staff":                 {[]journal.Control{opened}, Custody{Holder: WithStaff, At: at(6)}, ""},
		"one after an operator's resume":     {[]journal.Control{opened, {Kind: journal.Resume}}, Custody{Holder: WithStaff, At: at(6)}, journal.PauseControl},
	} {
		var entries []journal.Entry
		for _, control := range c.log {
			entries = append(entries, journal.Entry{Body: control})
		}
		got, needed := standingOf(entries, "x").controlFor(c.custody, time.Minute)
		if needed != (c.want != "") || needed && got.Kind != c.want {
			t.Errorf("%s: got %+v, %t, want %q", name, got, needed, c.want)
		}
	}
}

func TestAMessageToTheBotEndsAPauseThatHasNoMark(t *testing.T) {
	now := time.Now()
	handover := journal.Outcome{Handover: true, Pause: &journal.Pause{}}
	withStaff := journal.Outcome{Pause: &journal.Pause{WithStaff: true}}
	replied := journal.Part{Receiver: "x", Result: journal.Delivered, Message: "7"}
	taken := journal.Receipt{Reply: 1, Parts: []journal.Part{replied, {Receiver: "x", Index: 1, Result: journal.Delivered}}}
	refused := journal.Receipt{Reply: 1, Parts: []journal.Part{{Receiver: "stream", Result: journal.Delivered}, replied, {Receiver: "x", Index: 1, Result: journal.Undelivered}}}
	for name, c := range map[string]struct {
		log     []journal.Body
		after   time.Duration
		resumes bool
	}{
		"after a handover":                {[]journal.Body{handover, taken, journal.Outcome{Pause: handover.Pause}}, time.Minute, true},
		"one that may be from before it":  {[]journal.Body{handover, taken}, time.Second, false},
		"a handover that was refused":     {[]journal.Body{handover, refused}, time.Minute, false},
		"an operator's pause after it":    {[]journal.Body{handover, taken, journal.Control{Kind: journal.Resume}, journal.Control{Kind: journal.PauseControl}}, time.Minute, false},
		"after retention":                 {[]journal.Body{withStaff}, 0, true},
		"an operator's pause, after that": {[]journal.Body{withStaff, journal.Outcome{Pause: &journal.Pause{}}}, 0, false},
	} {
		var entries []journal.Entry
		for i, body := range c.log {
			entries = append(entries, journal.Entry{Seq: uint64(i + 1), At: now, Body: body})
		}
		if _, resumes := standingOf(entries, "x").controlFor(Custody{Holder: WithBot, At: now.Add(c.after)}, time.Minute); resumes != c.resumes {
			t.Errorf("%s: it resumes: %t", name, resumes)
		}
	}
}

func TestAnEventThatWasNotStoredGetsTheStatusThatIsRetried(t *testing.T) {
	err := Traits{RetriesOn: http.StatusInternalServerError}.retriable(errors.New("no storage"))
	if problem := api.ProblemOf(err); problem.Status != http.StatusInternalServerError {
		t.Errorf("got %+v", problem)
	}
}
