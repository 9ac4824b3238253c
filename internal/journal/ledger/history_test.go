package ledger

import (
	"testing"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

func TestAHistoryMayBeginWithWhatNobodyAskedFor(t *testing.T) {
	for name, c := range map[string]struct {
		outcome journal.Outcome
		want    int
	}{
		"a say":             {journal.Outcome{Speaker: chat.Assistant, Answers: []string{"s1"}}, 1},
		"a wake-up's reply": {journal.Outcome{}, 1},
		"an answer":         {journal.Outcome{Answers: []string{"m1"}}, 0},
	} {
		c.outcome.Result = journal.Replied
		c.outcome.Text = "Your order has shipped."
		log := New(Budget{Lines: 10, Bytes: 1000})
		log.StartAfter(Ending{Seq: 2, Outcome: c.outcome})
		if len(log.History) != c.want {
			t.Errorf("after %s the history is %v; want %d lines", name, log.History, c.want)
		}
	}
}
