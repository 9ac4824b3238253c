package channel

import (
	"strconv"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
)

func receiptOf(reply uint64, messages ...string) journal.Receipt {
	receipt := journal.Receipt{Reply: reply, Attempt: 1, Result: journal.Delivered}
	for i, message := range messages {
		receipt.Parts = append(receipt.Parts, journal.Part{Receiver: "x", Index: i, Result: journal.Delivered, Message: message})
	}
	return receipt
}

func TestASentMessageIsFoundWhereverTheEntriesBegin(t *testing.T) {
	replied := journal.Outcome{Result: journal.Replied}
	var entries []journal.Entry
	// The outcome at 7 sends the rest of the one at 5, so its receipt names "b" again.
	for i, body := range []journal.Body{
		journal.Message{}, replied, receiptOf(2, "a"), journal.Message{}, replied, receiptOf(5, "b"), replied, receiptOf(7, "b", "c"),
	} {
		entries = append(entries, journal.Entry{Seq: uint64(i + 1), Body: body})
	}
	for id, reply := range map[string]uint64{"a": 2, "b": 7, "c": 7, "unknown": 0} {
		for i, first := range entries {
			turn, part := story.Of(entries[i:]).SentAs(id)
			sent := turn != nil
			if want := first.Seq <= reply; sent != want || sent && (turn.Seq != reply || part.Message != id) {
				t.Errorf("%q from entry %d: got part %q of %+v", id, first.Seq, part.Message, turn)
			}
		}
	}
}

func TestAReportFindsAReceiptThatIsStoredWhileItLooks(t *testing.T) {
	js := testkit.Connect(t, testkit.Server(t))
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "T_CHAT", Subjects: []string{"t.chat.>"}, AllowDirect: true})
	testkit.OK(t, err)
	log := journal.Log{JetStream: js, Namespace: "t"}
	var running sync.WaitGroup
	defer running.Wait()
	for i := range 20 {
		key := names.Key(strconv.Itoa(i))
		asked, err := js.Publish(t.Context(), log.Namespace.Chat(key), []byte("hi"))
		testkit.OK(t, err)
		reply, err := log.Append(t.Context(), key, journal.Outcome{Result: journal.Replied}, asked.Sequence)
		testkit.OK(t, err)
		running.Go(func() {
			turn, _, err := intake.Direct(log).AwaitReceipt(t.Context(), key, "out")
			if err != nil || turn == nil || turn.Seq != reply {
				t.Errorf("found %+v, want the outcome at %d: %v", turn, reply, err)
			}
		})
		_, err = log.Tail(t.Context(), key) // One round trip gives the report a head start.
		testkit.OK(t, err)
		_, err = log.Append(t.Context(), key, receiptOf(reply, "out"), reply)
		testkit.OK(t, err)
	}
}
