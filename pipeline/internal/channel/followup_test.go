package channel

import (
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
)

// exchange makes entries of words: @ann is her message to the bot, ann one that it overhears, and any other is its reply to the first entry.
func exchange(words string, at time.Time) (entries []journal.Entry) {
	for i, word := range strings.Fields(words) {
		var body journal.Body = journal.Outcome{Result: journal.Replied, Text: word, Through: 1, Covers: []uint64{1}}
		if user, addressed := strings.CutPrefix(word, "@"); user == "ann" || user == "bo" {
			body = journal.Message{Message: chat.Message{Context: !addressed, Metadata: []byte(`{"user":"` + user + `"}`)}}
		}
		entries = append(entries, journal.Entry{Seq: uint64(i + 1), At: at, Body: body})
	}
	return entries
}

func TestWhatFollowsUpWithoutAMention(t *testing.T) {
	now := time.Now()
	for words, want := range map[string][2]bool{ // outside a thread, and in one
		"":               {false, false},
		"ann":            {false, false},
		"@bo Which?":     {false, false},
		"@ann":           {true, true},
		"@ann bo":        {true, true},
		"ann @ann":       {true, true},
		"@ann ann":       {false, false},
		"@ann Done.":     {false, true},
		"@ann Done. bo":  {false, false},
		"@ann Which? bo": {false, true},
		"@ann 哪个？ bo":    {false, true},
	} {
		entries := story.Of(exchange(words, now))
		if got := [2]bool{followsUp(entries, "ann", false, now), followsUp(entries, "ann", true, now)}; got != want {
			t.Errorf("after %q: got %v, want %v", words, got, want)
		}
		if followsUp(entries, "ann", true, now.Add(limits.FollowUp+time.Second)) {
			t.Errorf("%q is followed up for ever", words)
		}
	}
}
