package ledger_test

import (
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
)

func TestWhoWaitsForAHuman(t *testing.T) {
	asked := journal.Message{Message: chat.Message{ID: "m", Text: "hello?"}}
	pause := journal.Control{Kind: journal.PauseControl}
	closed := journal.Control{Kind: journal.PauseControl, Closes: true, Edited: time.Now()}
	staffSay := journal.Say{Say: chat.Say{Role: chat.Staff, Text: "Sam here."}}
	for name, c := range map[string]struct {
		log        []journal.Body
		open, left int
	}{
		"a pause alone":                  {[]journal.Body{pause}, 0, 0},
		"a pause of a pending message":   {[]journal.Body{asked, pause}, 1, 1},
		"context during a pause":         {[]journal.Body{pause, journal.Message{Message: chat.Message{Text: "fyi", Context: true}}}, 0, 0},
		"an OpenAI client's request":     {[]journal.Body{pause, journal.Message{Message: asked.Message, Request: journal.Request{Digest: "d"}}}, 1, 0},
		"an answer on its way":           {[]journal.Body{pause, asked, staffSay}, 1, 0},
		"the dismissal of a failure":     {[]journal.Body{pause, asked, journal.Control{Kind: journal.Dismiss, Failure: 9}}, 1, 1},
		"a closed conversation":          {[]journal.Body{pause, asked, closed, asked}, 0, 0},
		"one that has been opened again": {[]journal.Body{closed, pause, asked}, 1, 1},
		"a takeover of format 2":         {[]journal.Body{asked, pause, journal.Outcome{Result: journal.TakenOver, Through: 2, Covers: []uint64{1}, Answers: []string{"m"}}}, 1, 1},
		"a handover of format 2": {
			[]journal.Body{asked, journal.Outcome{Result: journal.Silent, Through: 1, Covers: []uint64{1}, Answers: []string{"m"}, Effects: journal.Applied{Pause: true}}}, 1, 0,
		},
	} {
		var log ledger.Ledger
		for i, body := range c.log {
			log.Apply(journal.Entry{Seq: uint64(i + 1), Body: body})
		}
		if len(log.Wait.Open()) != c.open || len(log.Left()) != c.left {
			t.Errorf("%s: the wait is %+v, of which %d are left; want %d open and %d left", name, log.Wait, len(log.Left()), c.open, c.left)
		}
	}
}
