package ledger

import (
	"testing"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

func TestAMessageWithASaysIDIsNotItsRetry(t *testing.T) {
	var log Ledger
	log.Apply(journal.Entry{Seq: 2, Body: journal.Outcome{Result: journal.Replied, Through: 1, Speaker: chat.Staff, Answers: []string{"1"}}})
	log.Apply(journal.Entry{Seq: 3, Body: journal.Message{Message: chat.Message{ID: "1", Text: "hello?"}}})
	if log.Retried() {
		t.Error("the say counts as retried, so its failure would not be listed")
	}
}

func TestAWakeUpRetriesOnlyAFailedTurn(t *testing.T) {
	for result, want := range map[journal.Result]bool{journal.Failed: true, journal.Replied: false} {
		var log Ledger
		for i, body := range []journal.Body{journal.Wake{}, journal.Outcome{Result: result, Through: 1, Covers: []uint64{1}}, journal.Wake{}} {
			log.Apply(journal.Entry{Seq: uint64(i + 1), Body: body})
		}
		if log.Retried() != want {
			t.Errorf("after a wake-up that was %s, the next counts as its retry: %t", result, !want)
		}
	}
}
