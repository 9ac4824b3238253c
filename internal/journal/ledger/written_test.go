package ledger

import (
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

func TestOnlyAChatServiceIsBelievedAboutTheFuture(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		ahead             time.Duration
		fromService, kept bool
	}{{time.Second, false, true}, {time.Minute, false, false}, {time.Minute, true, true}} {
		var log Ledger
		m := journal.Message{Message: chat.Message{Text: "hi", Written: now.Add(c.ahead)}, FromService: c.fromService}
		log.Apply(journal.Entry{Seq: 1, At: now, Body: m})
		for _, in := range []Input{log.Pending[0], log.Unsettled([]uint64{1})[0]} {
			if in.Written.IsZero() == c.kept {
				t.Errorf("%+v: it was written at %v", c, in.Written)
			}
		}
	}
}

func TestAStaffReplyThatPausesCountermandsAPrepare(t *testing.T) {
	var log Ledger
	log.Apply(journal.Entry{Seq: 1, Body: journal.Message{Message: chat.Message{Text: "book it"}}})
	log.Apply(journal.Entry{Seq: 2, Body: journal.Prepare{Covers: []uint64{1}}})
	log.Apply(journal.Entry{Seq: 3, Body: journal.Message{Message: chat.Message{Text: "I will", Staff: true, Pause: true}, PauseFor: time.Hour}})
	if log.Prepare.Countermand != journal.Halted || log.Halt != 3 {
		t.Errorf("the countermand is %q, and the halt at %d", log.Prepare.Countermand, log.Halt)
	}
}
