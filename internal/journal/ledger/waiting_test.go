package ledger_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/limits"
)

func TestWhatWaitsIsLeftInTheLog(t *testing.T) {
	const each = 100
	text, files := strings.Repeat("x", 50_000), []chat.Attachment{{Type: "image/png", Data: make([]byte, 100_000)}}
	log := ledger.New(ledger.Budget{})
	for range each {
		log.Apply(journal.Entry{Seq: log.Tail + 1, Body: journal.Message{Message: chat.Message{Text: text, Attachments: files}}})
		log.Apply(journal.Entry{Seq: log.Tail + 1, Body: journal.Say{Say: chat.Say{Text: text, Extras: chat.Extras{Attachments: files}}}})
	}
	kept := 0
	for i := range each {
		kept += len(log.Pending[i].Text) + len(log.Pending[i].Attachments[0].Data) + len(log.Says[i].Text) + len(log.Says[i].Attachments)
	}
	if messages, says := log.Weights(); kept > 2*limits.PromptText || messages != each*150_000 || says != messages {
		t.Errorf("it keeps %d bytes, and weighs the messages at %d and the says at %d", kept, messages, says)
	}
}

func TestSendingSaysTakesWorkInProportion(t *testing.T) {
	allocated := func(says uint64) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		log := ledger.New(ledger.Budget{})
		for seq := range says {
			log.Apply(journal.Entry{Seq: seq + 1, Body: journal.Say{Say: chat.Say{Text: "hi"}}})
		}
		for len(log.Says) > 0 {
			log.Apply(journal.Entry{Seq: log.Tail + 1, Body: journal.Outcome{Result: journal.Replied, Through: log.Says[0].Seq}})
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(300), allocated(3000); many > 25*few {
		t.Errorf("300 says took %d bytes, and 3,000 took %d", few, many)
	}
}
