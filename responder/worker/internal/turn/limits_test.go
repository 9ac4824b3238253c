package turn

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

// answerAll runs turns until nothing is pending, and returns their outcomes.
func answerAll(w *world, reply string) (outcomes []journal.Outcome) {
	a := w.worker("A")
	w.now = w.now.Add(time.Minute)
	a.Leased()
	for w.run(a); a.Next(w.now) != (Idle{}); w.run(a) {
		if a.draft != nil {
			w.tell(a, "answer", reply)
		} else {
			w.tell(a, "sent", "delivered")
		}
	}
	for _, entry := range w.log {
		if outcome, ok := entry.Body.(journal.Outcome); ok {
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes
}

func TestABacklogIsAnsweredInOrder(t *testing.T) {
	w := newWorld()
	w.policy.MaxDiscards = -1
	sizes := slices.Concat(slices.Repeat([]int{1}, 201), []int{limits.MessageText + 1}, slices.Repeat([]int{limits.MessageText}, 5))
	for i, size := range sizes {
		w.store(journal.Message{Message: chat.Message{ID: strconv.Itoa(i), Text: strings.Repeat("x", size)}})
	}
	var got []string
	for _, o := range answerAll(w, "ok") {
		got = append(got, summary(journal.Outcome{Result: o.Result, Overtaken: o.Overtaken, Answers: []string{o.Answers[0], o.Answers[len(o.Answers)-1]}}))
	}
	want := []string{
		"commit replied [0 199], overtaken", "commit replied [200 200], overtaken", "commit failed [201 201], overtaken",
		"commit replied [202 205], overtaken", "commit replied [206 206]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestASlowConversationKeepsItsBudgetAndTheNewMessage(t *testing.T) {
	for size, wantLines := range map[int]int{10: history.Lines + 1, limits.MessageText: 7} {
		w := newWorld()
		for i := range 50 {
			w.now = w.now.Add(limits.CacheTime)
			w.store(journal.Message{Message: chat.Message{ID: strconv.Itoa(i), Text: strings.Repeat("x", size)}})
			answerAll(w, "ok")
		}
		lines := w.ending(w.counter.Outcome).Outcome.History
		if len(lines) != wantLines || lines[0].Role != chat.User || lines[len(lines)-1].ID != "49" || lines[1].Delivery != journal.Delivered {
			t.Errorf("messages of %d bytes: %d lines, want %d, from a user's to the newest", size, len(lines), wantLines)
		}
	}
}

func TestAnAnswerThatIsTooLongFailsItsTurn(t *testing.T) {
	w := newWorld()
	w.store(journal.Message{Message: chat.Message{ID: "a", Text: "a"}})
	if o := answerAll(w, strings.Repeat("\x01", limits.ReplyText/5))[0]; o.Result != journal.Failed || o.Text != "" {
		t.Errorf("the turn ended as %s", o.Result)
	}
}

func TestTheLargestOutcomeFitsNATS(t *testing.T) {
	quotes, at, usage := func(n int) string { return strings.Repeat(`"`, n) }, epoch.Add(1), &chat.Usage{Input: 1 << 40, Output: 1 << 40}
	call := journal.Call{Started: at, Ended: at, Usage: usage, Error: quotes(limits.ErrorText), Cause: journal.TooLong, LeftOut: journal.LeftOut{Lines: 1000, Images: 20, Messages: 199}}
	draft := journal.Draft{Worker: quotes(100), Opened: at, Closed: at, Calls: slices.Repeat([]journal.Call{call}, limits.ModelAttempts)}
	line := journal.Line{Role: chat.User, ID: quotes(limits.MessageID), Text: strings.Repeat("\x01", limits.HistoryBytes/limits.HistoryLines)}
	told := journal.Line{ID: line.ID, Text: quotes(limits.RecapText), Author: quotes(limits.Label), Attachments: []chat.Attachment{{Type: quotes(limits.Label), Name: quotes(limits.Label)}}}
	seqs := slices.Repeat([]uint64{1 << 63}, limits.PromptMessages)
	data, err := jsontext.Marshal(journal.Outcome{
		Text: strings.Repeat("x", limits.ReplyText), Drafts: slices.Repeat([]journal.Draft{draft}, limits.DraftsKept+1),
		Covers: seqs, Deleted: seqs, Metadata: []byte(strings.Repeat("1", limits.Metadata)), Answers: slices.Repeat([]string{line.ID}, limits.PromptMessages),
		History: ledger.Budget{Lines: limits.HistoryLines, Bytes: limits.HistoryBytes}.Storable(slices.Repeat([]journal.Line{line}, limits.HistoryLines)), Fit: journal.Fit{After: line.ID, From: line.ID},
		Recap: &journal.Recap{Notes: slices.Repeat([]string{strings.Repeat("\uFFFD", limits.ClaimNote)}, limits.RecapItems), Messages: slices.Repeat([]journal.Line{told}, limits.RecapItems)},
	})
	if headers := 4 << 10; err != nil || len(data)+headers > limits.NATSPayload {
		t.Errorf("it has %d bytes (%v)", len(data), err)
	}
}

func TestAPauseEndsAnyNumberOfMessages(t *testing.T) {
	w := newWorld()
	for i := range 450 {
		w.play([]string{"say", strconv.Itoa(i)})
	}
	w.play([]string{"pause"})
	var covered []int
	outcomes := answerAll(w, "")
	for _, o := range outcomes {
		covered = append(covered, len(o.Covers))
	}
	if lines := w.ending(w.counter.Outcome).Outcome.History; !slices.Equal(covered, []int{200, 200, 50}) || len(lines) != history.Lines || lines[0].ID != "410" {
		t.Errorf("the outcomes cover %v, and leave %d lines", covered, len(lines))
	}
}

func TestPhotosAreSharedOutAmongTurnsForAnAgentOnNATS(t *testing.T) {
	w := newWorld()
	w.policy.PromptBytes = limits.AgentRequest
	for i := range 3 {
		w.store(journal.Message{Message: chat.Message{ID: strconv.Itoa(i), Attachments: []chat.Attachment{{Type: "image/png", Data: make([]byte, 250<<10)}}}})
	}
	a := w.worker("A")
	if a.Saw(journal.Page{Entries: w.log}); !a.Next(w.now.Add(time.Minute)).(Generate).Backlog {
		t.Error("the model is not told that more is pending")
	}
	if got := answerAll(w, "ok"); len(got) != 2 || len(got[0].Answers) != 2 || got[1].Result != journal.Replied {
		t.Errorf("got %+v", got)
	}
}
