package follow

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/testkit"
)

// writer appends to one conversation, as producers and a worker would.
type writer struct {
	t       *testing.T
	log     journal.Log
	state   ledger.Ledger
	entries []journal.Entry
}

func newWriter(t *testing.T) *writer {
	js := testkit.Connect(t, testkit.Server(t))
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "T_CHAT", Subjects: []string{"t.chat.>"}, AllowDirect: true, Storage: jetstream.MemoryStorage})
	testkit.OK(t, err)
	return &writer{t: t, log: journal.Log{JetStream: js, Namespace: "t"}}
}

func (w *writer) add(body journal.Body) {
	seq, err := w.log.Append(w.t.Context(), "ann", body, w.state.Tail)
	testkit.OK(w.t, err)
	w.entries = append(w.entries, journal.Entry{Seq: seq, Body: body})
	w.state.Apply(w.entries[len(w.entries)-1])
}

func (w *writer) end(through uint64, withTrail bool) {
	o := journal.Outcome{Result: journal.Silent, Previous: w.state.Last.Seq, Through: max(through, w.state.Last.Outcome.Through)}
	if withTrail {
		w.state.Link(&o)
	}
	w.add(o)
}

func message(id int) journal.Message {
	return journal.Message{Message: chat.Message{ID: strconv.Itoa(id), Text: "hi"}}
}

func TestTheTrailFindsWhatReadingEverythingFinds(t *testing.T) {
	w, random := newWriter(t), rand.New(rand.NewPCG(1, 2))
	for n := range 120 {
		w.add(message(n))
		if kind := random.IntN(6); kind < 2 {
			w.add(journal.Control{Kind: []journal.ControlKind{journal.Edit, journal.Delete}[kind], ID: strconv.Itoa(random.IntN(n + 1)), Text: strconv.Itoa(n)})
		}
		if random.IntN(3) > 0 {
			// Some outcomes are overtaken. The first are of an earlier format, and one later is as if it had too many corrections.
			w.end(w.state.Tail-random.Uint64N(2), n > 20 && (n < 60 || n > 62))
		}
	}
	for _, want := range story.Of(w.entries).Messages {
		page := w.entries[want.Seq-1 : want.Seq]
		corrections, err := CorrectionsOf(t.Context(), w.log, "ann", page)
		testkit.OK(t, err)
		if got := corrections.Story(page).Messages[0]; got.Correction != want.Correction || got.Text != want.Text {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestReadsCostNoMoreAsAConversationGrows(t *testing.T) {
	w := newWriter(t)
	received := func(turns int) uint64 {
		for range turns {
			w.add(message(len(w.entries)))
			w.end(w.state.Tail, true)
		}
		conn := w.log.JetStream.Conn()
		before := conn.Stats().InMsgs
		_, err := CorrectionsOf(t.Context(), w.log, "ann", w.entries[:1])
		testkit.OK(t, err)
		standing, err := StandingOf(t.Context(), w.log, "ann", strconv.Itoa(len(w.entries)-2))
		if err != nil || standing.Seq != w.state.Tail-1 {
			t.Fatalf("got %+v, %v", standing, err)
		}
		return conn.Stats().InMsgs - before
	}
	if short, long := received(10), received(200); long > short {
		t.Errorf("NATS sent %d messages after 10 turns, and %d after 210", short, long)
	}
}
