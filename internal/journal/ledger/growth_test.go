package ledger

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

// talk is a conversation that is told twice: with whole histories, and as it is stored.
type talk struct {
	whole, stored Ledger
	entries       []journal.Entry
	bytes         int
}

func newTalk(budget Budget) *talk {
	return &talk{whole: *New(budget), stored: *New(budget)}
}

func (k *talk) add(body journal.Body) uint64 {
	entry := journal.Entry{Seq: uint64(len(k.entries) + 1), Body: body}
	k.whole.Apply(entry)
	if o, ends := body.(journal.Outcome); ends {
		var decoded journal.Outcome
		k.stored.Shrink(&o)
		data, _ := json.Marshal(o)
		_ = json.Unmarshal(data, &decoded)
		entry.Body, k.bytes = decoded, k.bytes+len(data)
	}
	k.stored.Apply(entry)
	k.entries = append(k.entries, entry)
	return entry.Seq
}

func (k *talk) turn(n int, reply string, delivery journal.Delivery) uint64 {
	through := k.add(journal.Message{Message: chat.Message{ID: fmt.Sprint("m", n), Text: fmt.Sprint("message ", n)}})
	history := k.whole.budget.Extend(k.whole.History, k.whole.Pending...)
	seq := k.add(journal.Outcome{ID: fmt.Sprint("t", n), Result: journal.Replied, Previous: k.whole.Last.Seq, Through: through, Text: reply, History: history})
	k.add(journal.Receipt{Reply: seq, Result: delivery})
	return seq
}

// load returns the outcome at seq, and how many entries that took.
func (k *talk) load(t *testing.T, seq uint64, known Ending) (last Ending, reads int) {
	t.Helper()
	last, err := Load(seq, known, func(seq uint64) (journal.Entry, error) {
		reads++
		return k.entries[seq-1], nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return last, reads
}

func TestAStoredHistoryReadsAsTheWholeOne(t *testing.T) {
	for seed := range uint64(15) {
		rng := rand.New(rand.NewPCG(seed, 0))
		k, known := newTalk(Budget{Lines: 2 + rng.IntN(40), Bytes: 64 << 10}), Ending{}
		for n := range 60 {
			switch id := fmt.Sprint("m", n-rng.IntN(8)); rng.IntN(30) {
			case 0:
				k.add(journal.Control{Kind: journal.Edit, ID: id, Text: "edited"})
			case 1:
				k.add(journal.Control{Kind: journal.Delete, ID: id})
			case 2:
				k.add(journal.Control{Kind: journal.Reset})
			case 3, 4:
				k.add(journal.Message{Message: chat.Message{ID: id + "s", Text: "hello", Staff: true, Attachments: []chat.Attachment{{Type: "image/png", Name: "a"}}}})
			}
			reply := strings.Repeat("é", []int{5, 500, 500, 10_000}[rng.IntN(4)])
			seq := k.turn(n, reply, []journal.Delivery{journal.Delivered, journal.Undelivered}[rng.IntN(2)])
			last, _ := k.load(t, seq, known)
			if !reflect.DeepEqual(last.Outcome.History, k.whole.Last.Outcome.History) || !reflect.DeepEqual(k.stored.History, k.whole.History) {
				t.Fatalf("seed %d, turn %d: the histories differ", seed, n)
			}
			known = []Ending{{}, known, last}[rng.IntN(3)]
		}
	}
}

func TestATurnCostsTheSameHoweverLongTheConversation(t *testing.T) {
	const turns, replyBytes = 1000, 2000
	k, known := newTalk(Budget{Lines: 40, Bytes: 64 << 10}), Ending{}
	for n := range turns {
		seq := k.turn(n, strings.Repeat("x", replyBytes), journal.Delivered)
		_, cold := k.load(t, seq, Ending{})
		known, _ = k.load(t, seq, known)
		if _, warm := k.load(t, seq, known); cold > 40 || warm != 1 {
			t.Fatalf("turn %d takes %d reads, and %d for a worker that remembers it", n, cold, warm)
		}
	}
	if each := k.bytes / turns; each > 3*replyBytes {
		t.Errorf("a turn stores %d bytes", each)
	}
}

func TestAHistoryWhoseStartIsLostGoesOnWithWhatIsLeft(t *testing.T) {
	k := newTalk(Budget{Lines: 40, Bytes: 64 << 10})
	for n := 0; k.stored.Last.Outcome.Growth == nil; n++ {
		k.turn(n, strings.Repeat("x", 1000), journal.Delivered)
	}
	damaged := New(k.stored.budget)
	damaged.Apply(k.entries[k.stored.Last.Seq-1])
	next := journal.Outcome{History: append(damaged.History, journal.Line{Role: chat.User, Text: strings.Repeat("y", 5000)})}
	if damaged.Shrink(&next); len(damaged.History) != 2 || next.Growth != nil {
		t.Errorf("%d lines are left, and the next outcome rests on them", len(damaged.History))
	}
}
