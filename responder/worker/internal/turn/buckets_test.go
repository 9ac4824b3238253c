package turn

import (
	"testing"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/kv"
)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

func TestReset(t *testing.T) {
	open := kv.Timer{Version: 5, Opened: second(0), Due: second(4)}
	for name, c := range map[string]struct {
		through uint64
		arrival Arrival
		want    kv.Timer
	}{
		"extends":             {0, Arrival{Seq: 7, At: second(3)}, kv.Timer{Version: 5, Opened: second(0), Due: second(5)}},
		"up to the cap":       {0, Arrival{Seq: 7, At: second(9)}, kv.Timer{Version: 5, Opened: second(0), Due: second(10)}},
		"redelivered":         {0, Arrival{Seq: 5, At: second(0)}, open},
		"already answered":    {6, Arrival{Seq: 6, At: second(9)}, open},
		"after the last turn": {6, Arrival{Seq: 9, At: second(60)}, kv.Timer{Version: 9, Opened: second(60), Due: second(62)}},
	} {
		if got := newWorld().policy.Reset(open, kv.Counter{Through: c.through}, []Arrival{c.arrival}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestSkipTrustsOnlyWhatTheLogBearsOut(t *testing.T) {
	outcome := journal.Entry{Seq: 8, Body: journal.Outcome{Result: journal.Replied, Through: 6}}
	good := kv.Counter{Outcome: 8, Through: 6, Delivery: "delivered"}
	for name, c := range map[string]struct {
		floor         uint64
		counter       kv.Counter
		entry         journal.Entry
		from, settled uint64
	}{
		"from the floor":   {100, good, outcome, 101, 6},
		"from the outcome": {2, good, outcome, 7, 6},
		"no such entry":    {100, good, journal.Entry{}, 1, 0},
		"another outcome":  {100, kv.Counter{Outcome: 8, Through: 7, Delivery: "delivered"}, outcome, 1, 0},
		"no receipt":       {100, kv.Counter{Outcome: 8, Through: 6}, outcome, 1, 0},
	} {
		turn := New(Policy{}, "ann", "A")
		last, _ := ledger.Load(c.entry.Seq, ledger.Ending{}, func(uint64) (journal.Entry, error) { return c.entry, nil })
		turn.Skip(c.floor, c.counter, last)
		if step := turn.Next(epoch); step != (Read{From: c.from}) || turn.Settled() != c.settled {
			t.Errorf("%s: %+v, settled through %d", name, step, turn.Settled())
		}
	}
}

func TestCountNamesAnOutcomeOnlyIfNoLaterOneCanBeLost(t *testing.T) {
	for name, c := range map[string]struct {
		counter kv.Counter
		want    uint64
	}{
		"the first turn":               {kv.Counter{Version: 1, Token: "seen"}, 5},
		"a later turn":                 {kv.Counter{Version: 9, Outcome: 1}, 5},
		"wiped since the commit":       {kv.Counter{}, 0},
		"wiped, and counted again":     {kv.Counter{Version: 1, Token: "new"}, 0},
		"rewritten by the old release": {kv.Counter{Version: 1}, 0},
		"another worker is further":    {kv.Counter{Version: 9, Outcome: 12}, 12},
	} {
		decider := New(Policy{}, "ann", "A")
		decider.Counted(kv.Counter{Token: "seen"})
		decider.Appended(Append{Record: journal.Outcome{Result: journal.Silent, Through: 4}}, 5)
		decider.Counted(c.counter)
		// A write that seems to fail is made again.
		if got := decider.Count(decider.Count(c.counter)); got.Outcome != c.want || got.Token != "" {
			t.Errorf("%s: got %+v, want outcome %d", name, got, c.want)
		}
	}
}
