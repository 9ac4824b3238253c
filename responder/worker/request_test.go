package worker

import (
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// Each word is a message in the order of arrival, and any digit is when it was written. One in capitals is
// pending, one in lower case is in the history, and "ok" is a reply.
func TestAPromptIsInTheOrderOfWriting(t *testing.T) {
	now := time.Now()
	for arrived, want := range map[string]string{
		"B2 A1":         "A1 B2",
		"B1 A1":         "B1 A1",
		"B2 C A1":       "A1 B2 C",
		"b2 c a1 D":     "a1 b2 c D",
		"C B2 A1":       "C A1 B2",
		"B3 A1 C D2":    "A1 D2 B3 C",
		"b3 a1 c D2":    "a1 D2 b3 c",
		"a1 ok b ok C2": "a1 | ok | b | ok | C2",
		"A1 b2":         "A1 b2",
		"c3 B2 a1":      "a1 B2 c3",
		"a1 ok c3 B2":   "a1 | ok | B2 c3",
		"b2 ok A1":      "[an earlier message, not yet answered] A1 b2 | ok | [Answer the earlier message that is marked as not yet answered, in the light of all that was said after it.]",
	} {
		var step turn.Generate
		for i, word := range strings.Fields(arrived) {
			in := ledger.Input{Seq: uint64(i + 1), Message: journal.Message{Message: chat.Message{Text: word}}}
			if len(word) > 1 {
				in.Written = now.Add(time.Duration(word[1]) * time.Second)
			}
			switch {
			case word == "ok":
				step.History = append(step.History, journal.Line{Role: chat.Assistant, Text: word})
			case word == strings.ToUpper(word):
				step.Messages = append(step.Messages, in)
			default:
				step.History = ledger.Budget{Lines: 10, Bytes: 100}.Extend(step.History, in)
			}
		}
		var texts []string
		for _, m := range requestOf(step, now).Prompt() {
			texts = append(texts, strings.ReplaceAll(m.Text, "\n", " "))
		}
		if got := strings.Join(texts, " | "); got != want {
			t.Errorf("%s: got %q, want %q", arrived, got, want)
		}
	}
}
