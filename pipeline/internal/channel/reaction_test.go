package channel

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
)

func TestWhatAsks(t *testing.T) {
	for want, texts := range map[bool][]string{
		true: {
			"Book it?", "Book it? Say so.", "**Book it?**", "_Book it?_", "Book it ?!", "¿Reservo?", "要预订吗？", "好吗?请说", "هل أحجز؟", "Ամրագրե՞մ",
			"ልያዝ፧", "Να το κλείσω;", "Book it❓", "Seen https://example.com/a?b=1?", "Run `ls`?",
		},
		false: {"", "Booked.", "Booked; bye", "See https://example.com/?a=1", "[menu](https://example.com/?_a)", "Use `a ? b : c`.", "```\nWHERE id = ?\n```"},
	} {
		for _, text := range texts {
			if asks(text) != want {
				t.Errorf("asks(%q) is not %t", text, want)
			}
		}
	}
}

// logOfWords makes a log of words. @ann is her message to the bot, ann one that it overhears, and +ann her 👍 on q.
// A word in capitals is a control or an outcome without a reply. Any other is a reply, and is sent as q if it is the first.
func logOfWords(words string) story.Story {
	var entries []journal.Entry
	add := func(body journal.Body) uint64 {
		entries = append(entries, journal.Entry{Seq: uint64(len(entries) + 1), Body: body})
		return uint64(len(entries))
	}
	var next journal.Outcome
	id := "q"
	for word := range strings.FieldsSeq(words) {
		next.Through = uint64(len(entries))
		switch user := strings.TrimLeft(word, "@+"); user {
		case "ann", "bo", "sam":
			m := chat.Message{ID: fmt.Sprint("m", len(entries)+1), Text: "👍", Context: user == word, Metadata: []byte(`{"user":"` + user + `"}`)}
			if word[0] == '+' {
				m.Metadata = []byte(`{"reacts_to":"q","user":"` + user + `"}`)
			}
			if seq := add(journal.Message{Message: m}); !m.Context {
				next.Covers, next.Metadata = append(next.Covers, seq), m.Metadata
			}
		case "RESET":
			add(journal.Control{Kind: journal.Reset})
		case "FAILED", "WITHDRAWN", "SILENT", "TAKEN_OVER":
			next.Result = journal.Result(strings.ToLower(word))
			add(next)
			next = journal.Outcome{}
		default:
			next.Result, next.Text = journal.Replied, word
			if speaker, text, isSay := strings.Cut(word, ":"); isSay {
				next.Speaker, next.Text = chat.Role(speaker), text
			}
			add(receiptOf(add(next), id))
			next, id = journal.Outcome{}, "later"
		}
	}
	return story.Of(entries)
}

// reactionsTo says what is stored for a reaction in a group where sam is staff.
func reactionsTo(past story.Story, user string, r Reaction) string {
	link := &Link{traits: Traits{Markup: boldHTML}, policy: Policy{Staff: []string{"sam"}, AddressedOnly: true}}
	var stored []string
	for _, w := range link.reactionWrites(past, Event{Message: "r", User: user, Group: true, Addressed: true, Reaction: r}, Address{}) {
		if w.message == nil {
			stored = append(stored, "delete "+w.control.ID)
		} else if w.message.NeedsAnswer() {
			stored = append(stored, w.message.Text)
		}
	}
	return strings.Join(stored, ", ")
}

func TestWhoseThumbAnswers(t *testing.T) {
	for words, want := range map[string]string{
		"":                           "",
		"@ann Done.":                 "",
		"@ann Book?":                 "ann bo",
		"@sam Book?":                 "ann bo sam",
		"assistant:Book?":            "ann bo",
		"staff:Book?":                "",
		"@ann Book? assistant:Hi.":   "ann bo",
		"@ann Book? ann bo":          "ann bo",
		"@ann Book? @ann":            "ann bo",
		"@ann Book? @ann Done.":      "",
		"@ann Book? +ann Sure?":      "",
		"@ann Book? +ann SILENT":     "",
		"@ann Book? +ann FAILED":     "ann bo",
		"@ann Book? @ann TAKEN_OVER": "",
		"@ann Book? @bo Done.":       "ann",
		"@ann Book? +ann WITHDRAWN":  "ann bo",
		"@ann Book? RESET":           "",
		"RESET @ann Book?":           "ann bo",
	} {
		var got []string
		for _, user := range []string{"ann", "bo", "sam"} {
			if reactionsTo(logOfWords(words), user, Reaction{To: "q", Thumb: "👍🏽"}) == "[replying to: Book?] 👍🏽" {
				got = append(got, user)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("after %q: got %q, want %q", words, got, want)
		}
	}
}

func TestWhatARemovalDeletes(t *testing.T) {
	for _, c := range []struct {
		words   string
		removal Reaction
		want    string
	}{
		{"@ann Book? +ann +bo @ann", Reaction{Thumb: "👍"}, "delete m4"},
		{"@ann Book? +ann +ann", Reaction{Replaced: true}, "delete m4, delete m5"},
		{"@ann Book? +ann", Reaction{Thumb: "👍🏽"}, "delete thumb-q-ann-0001-01-01T00:00:00Z"},
		{"@ann Book?", Reaction{Replaced: true}, ""},
		{"@ann Book? +ann Done.", Reaction{}, ""},
		{"@ann Done.", Reaction{}, ""},
	} {
		c.removal.To, c.removal.Off = "q", true
		if got := reactionsTo(logOfWords(c.words), "ann", c.removal); got != c.want {
			t.Errorf("%+v after %q: got %q, want %q", c.removal, c.words, got, c.want)
		}
	}
}

func TestOnlyThePartThatAsksIsAQuestion(t *testing.T) {
	reply := journal.Outcome{Result: journal.Replied, Text: strings.Repeat("Вот меню. ", 700) + "Book it?"}
	reply.Attachments, reply.Buttons = []chat.Attachment{{Name: "menu.pdf"}}, []chat.Button{{ID: "y", Title: "Yes"}}
	texts := len(boldHTML.Verbatim(reply.Text))
	ids := append(make([]string, texts-2), "text", "question", "file", "buttons")
	past := story.Of([]journal.Entry{{Seq: 1, At: time.Now(), Body: reply}, {Seq: 2, Body: receiptOf(1, ids...)}})
	for id, want := range map[string]bool{"text": false, "question": true, "file": false, "buttons": true, "unknown": false} {
		got := reactionsTo(past, "ann", Reaction{To: id, Thumb: "👍"})
		if strings.HasSuffix(got, "Book it?] 👍") != want || !want && got != "" || len(got) > limits.Quote+30 {
			t.Errorf("on the %s: got %q", id, got)
		}
	}
}
