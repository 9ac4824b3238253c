package ledger

import (
	"testing"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
)

func TestAnOutcomeWithTooManyCorrectionsInventsNoWait(t *testing.T) {
	log := New(Budget{})
	const last = limits.PromptMessages + 1
	for seq := range uint64(last) {
		log.Apply(journal.Entry{Seq: seq + 1, Body: journal.Control{Kind: journal.Edit, ID: "m1", Text: "again"}})
	}
	answered := Ending{Outcome: journal.Outcome{Result: journal.TakenOver, Answers: []string{"m1"}, Covers: []uint64{1}, Through: last}}
	log.Link(&answered.Outcome)
	if wait := answered.wait(); len(wait) > 0 {
		t.Errorf("the person waits with %+v", wait)
	}
}
