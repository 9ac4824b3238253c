package browser

import (
	"reflect"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
)

func TestAPageIsToldOfAPauseAndNotItsReason(t *testing.T) {
	now := time.Unix(1000, 0)
	end := now.Add(time.Minute)
	timed := &journal.Pause{Until: end, Why: "private"}
	noted := func(at time.Time, pause *journal.Pause) journal.Body {
		return journal.Outcome{Result: journal.Noted, At: at, Through: 9, Pause: pause}
	}
	for name, c := range map[string]struct {
		log  []journal.Body
		want []Event
	}{
		"no pause": {[]journal.Body{noted(now, nil)}, nil},
		"a pause that runs out": {
			[]journal.Body{journal.Control{Kind: journal.PauseControl, For: "1m", Text: "private"}, noted(now, timed), noted(end, timed), noted(end, nil)},
			[]Event{{Kind: pausedEvent, Until: end}, {Kind: pausedEvent, Until: end}, {Kind: resumedEvent}},
		},
		"a stream that begins in a pause": {
			[]journal.Body{journal.Outcome{Result: journal.TakenOver, At: now, Answers: []string{"m1"}, Pause: &journal.Pause{Why: "private"}}},
			[]Event{{Kind: unansweredEvent, Answers: []string{"m1"}}, {Kind: pausedEvent}},
		},
		"an outcome from before a resume": {
			[]journal.Body{journal.Control{Kind: journal.Resume}, journal.Outcome{Result: journal.Noted, At: now, Pause: timed}, noted(now, nil)},
			[]Event{{Kind: resumedEvent}},
		},
	} {
		var view View
		var got []Event
		for i, body := range c.log {
			for _, event := range view.Apply(follow.Step{Entry: journal.Entry{Seq: uint64(i + 1), At: now, Body: body}}) {
				event.Cursor, event.At = nil, time.Time{}
				got = append(got, event)
			}
		}
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
