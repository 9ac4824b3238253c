package ledger

import (
	"slices"
	"testing"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

func TestLinesThatWereHandedOutNeverChange(t *testing.T) {
	history := slices.Grow([]journal.Line{{Role: chat.User, ID: "m1", Text: "hi"}}, 1)
	ending := Ending{Outcome: journal.Outcome{ID: "t1", Result: journal.Replied, Text: "hello", History: history}}
	rival := Ending{Outcome: journal.Outcome{ID: "t2", Result: journal.Replied, Text: "good day", History: history}}
	first := ending.lines()
	kept := slices.Clone(first)

	ending.Receipt = journal.Receipt{Result: journal.Delivered}
	if got := ending.lines()[1]; got.Delivery != journal.Delivered {
		t.Errorf("after its receipt the reply is %+v", got)
	}
	if got := rival.lines()[1]; got.Text != "good day" {
		t.Errorf("another reply to the same history is %+v", got)
	}
	if !slices.EqualFunc(first, kept, sameLine) {
		t.Errorf("the first lines became %+v, want %+v", first, kept)
	}
	if copies := testing.AllocsPerRun(10, func() { ending.lines() }); copies > 0 {
		t.Errorf("asking again took %v allocations", copies)
	}
}
