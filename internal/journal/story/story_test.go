package story

import (
	"fmt"
	"testing"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

type (
	outcome = journal.Outcome
	seqs    = []uint64
)

func logOf(bodies ...journal.Body) (entries []journal.Entry) {
	for i, body := range bodies {
		entries = append(entries, journal.Entry{Seq: uint64(i + 1), Body: body})
	}
	return entries
}

func message(id, text string) journal.Message {
	return journal.Message{Message: chat.Message{ID: id, Text: text}}
}

func retry(id string, of uint64) journal.Message {
	return journal.Message{Message: chat.Message{ID: id}, Retry: journal.Retry{Seq: of}}
}

func edit(text string) journal.Control {
	return journal.Control{Kind: journal.Edit, ID: "m", Text: text}
}

func deletion(id string) journal.Control { return journal.Control{Kind: journal.Delete, ID: id} }

func TestEachEntryIsInOneTurn(t *testing.T) {
	m, say := message("m", "hi"), journal.Say{}
	for want, bodies := range map[string][]journal.Body{
		// A message overtakes a draft, and comes before its outcome and its receipt.
		"[[1 3 4 5] [2]]": {m, m, journal.Discard{}, outcome{Through: 1}, journal.Receipt{Reply: 4}},
		// Two says wait across a burst, and each gets a turn of its own.
		"[[1 4 5] [2 6] [3 7]]": {m, say, say, m, outcome{Through: 4, Unsaid: 2}, outcome{Through: 4, Unsaid: 3}, outcome{Through: 4}},
		// A receipt whose outcome is not among the entries is in none.
		"[[2]]": {journal.Receipt{Reply: 99}, m},
	} {
		var got []seqs
		for _, turn := range Of(logOf(bodies...)).Turns {
			var its seqs
			for _, entry := range turn.Entries {
				its = append(its, entry.Seq)
			}
			got = append(got, its)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestMessagesReadAsTheyWereCorrected(t *testing.T) {
	old, again := message("m", "old"), message("m", "again")
	format2, err := journal.ParseControl(journal.Delete, []byte(`{"id":"m","text":"an edit addressed it to the bot, so it is stored again"}`))
	if err != nil {
		t.Fatal(err)
	}
	replacing := journal.Control{Kind: journal.Delete, ID: "m", Replaced: true}
	for name, c := range map[string]struct {
		bodies []journal.Body
		want   string
	}{
		"edited twice":             {[]journal.Body{old, edit("a"), edit("b")}, `["b"]`},
		"edited after its delete":  {[]journal.Body{old, deletion("m"), edit("a")}, `[""]`},
		"its id is used again":     {[]journal.Body{old, deletion("m"), again, edit("a")}, `["" "a"]`},
		"replaced":                 {[]journal.Body{old, replacing, again}, `["" "again"]`},
		"about to be replaced":     {[]journal.Body{old, replacing}, `["old"]`},
		"the same, as of format 2": {[]journal.Body{old, format2}, `["old"]`},
	} {
		var texts []string
		for _, m := range Of(logOf(c.bodies...)).Messages {
			texts = append(texts, m.Text)
		}
		if got := fmt.Sprintf("%q", texts); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhatIsForgotten(t *testing.T) {
	voice := journal.Message{Message: chat.Message{ID: "m", Attachments: []chat.Attachment{{Type: "audio/ogg"}}}}
	erase := journal.Control{Kind: journal.Reset, All: true}
	for want, bodies := range map[string][]journal.Body{
		"[1 2 3 6]": {voice, journal.Transcript{Message: 1}, edit("a"), message("n", "kept"), deletion("m"), journal.Transcript{Message: 1}},
		// What follows an erase may still tell of what came before it.
		"[1 2 3 5 6 7]": {
			voice, outcome{Through: 1}, message("n", "b"), erase, journal.Receipt{Reply: 2}, journal.Transcript{Message: 1},
			outcome{Through: 4, Covers: seqs{3}}, message("o", "c"), outcome{Through: 8, Covers: seqs{8}},
		},
	} {
		entries := logOf(bodies...)
		corrections := Of(entries).corrections
		var got seqs
		for _, entry := range entries {
			if corrections.Forgotten(entry) {
				got = append(got, entry.Seq)
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestAStandingFollowsRetries(t *testing.T) {
	entries := logOf(
		message("a", "1"), message("b", "2"), outcome{Result: journal.Failed, Through: 2, Covers: seqs{1, 2}, Answers: []string{"a", "b"}, Claimed: true},
		deletion("a"), retry("b", 2), outcome{Result: journal.Failed, Through: 5, Covers: seqs{5}, Answers: []string{"b"}},
		deletion("b"),
	)
	for n, want := range []string{"0 0 false", "1 0 false", "1 0 false", "2 3 true", "2 3 true", "5 0 true", "5 6 true", "2 0 false"} {
		st := Of(entries[:n]).Standing("a")
		if got := fmt.Sprint(st.Seq, st.Failure, st.Claimed); got != want {
			t.Errorf("after %d entries: got %s, want %s", n, got, want)
		}
	}
}
