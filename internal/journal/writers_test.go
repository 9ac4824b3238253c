package journal

import (
	"fmt"
	"strings"
	"testing"
)

func TestANameLastsAsLongAsOneOfItsMessages(t *testing.T) {
	for script, want := range map[string]string{
		"Ann:1 -1":                "",
		"Ann:1 Ann:2 -2":          "Ann",
		"Ann:1 Ann:2 -1":          "Ann",
		"Ann:1 Ann:1 -1":          "",
		"Ann:1 :2 -1":             "",
		"Ann:1 -2":                "Ann",
		"Ann:1 Bob:2 Ann:3":       "Ann Bob",
		"Ann:1 Bob:2 Ann:3 -3":    "Bob Ann",
		"Ann:1 Bob:2 Ann:3 -3 -1": "Bob",
		"Ann:1 Ann:2 Ann:3 Ann:4 Ann:5 Ann:6 -6 -5 -4 -3 -2":    "Ann",
		"Ann:1 Ann:2 Ann:3 Ann:4 Ann:5 Ann:6 -1 -2 -3 -4 -5":    "Ann",
		"Ann:1 Ann:2 Ann:3 Ann:4 Ann:5 Ann:6 -1 -2 -3 -4 -5 -6": "",
		"A:0 A:1 B:2 C:3 D:4 E:5 F:6 G:7 H:8 I:9":               "I H G F E D C B",
	} {
		var w Writers
		for step := range strings.FieldsSeq(script) {
			if name, id, writes := strings.Cut(step, ":"); writes {
				w = w.With(name, id)
			} else {
				w = w.Without(strings.TrimPrefix(step, "-"))
			}
		}
		if got := strings.Join(w.All(), " "); got != want {
			t.Errorf("%s leaves %q, and not %q", script, got, want)
		}
	}
}

func TestWritersDoNotGrowWithTheConversation(t *testing.T) {
	var w Writers
	for i := range 500 {
		w = w.With(fmt.Sprint("guest ", i/10), fmt.Sprint(i))
	}
	if n := len(w.lines()); n != writersKept*marksKept {
		t.Errorf("there are %d lines", n)
	}
}
