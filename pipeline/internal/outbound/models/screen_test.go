package models

import (
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
)

type watcher struct {
	shown     string
	retracted bool
}

func (w *watcher) Preview(words string) { w.shown += words }
func (w *watcher) Watched() bool        { return true }
func (w *watcher) Retract()             { w.retracted = true }

func TestAPreviewHasOnlyWhatIsForThePersonHoweverItIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		text, most          string
		retracts, endsModel bool
	}{
		{text: "No, none of [these] is < 3 in Köln.", most: "No, none of [these] is < 3 in Köln."},
		{text: "I say no", most: "I say no"},
		{text: "👍 好的", most: "👍 好的"},
		{text: "\n<think>Say \"</think>\" and secret</think>\n\n<THINKING>secret</THINKING>Hello", most: "Hello"},
		{text: "◁think▷ secret ◁/think▷ Hello", most: "Hello"},
		{text: "<|channel|>analysis<|message|>secret<|channel|>final<|message|>Hello", most: "Hello"},
		{text: "<think>secret that never ends"},
		{text: "Hello\n<think>secret</think> again", most: "Hello\n"},
		{text: "**NO\\_REPLY**", retracts: true},
		{text: "<think>secret</think>no_reply", retracts: true},
		{text: "Fine.\nNO_REPLY", most: "Fine.\n", retracts: true},
		{text: "Let me see.</think>Hello", most: "Let me see.", retracts: true, endsModel: true},
		{text: "It ends in `</think>`.", most: "It ends in `", retracts: true},
	} {
		for range 200 {
			w := &watcher{}
			s := &screen{to: w}
			for rest := []rune(c.text); len(rest) > 0; {
				n := 1 + random.IntN(min(len(rest), 1+random.IntN(20)))
				if err := s.add(string(rest[:n])); err != nil {
					t.Fatal(err)
				}
				rest = rest[n:]
			}
			answer, _ := completion{text: c.text}.answer()
			s.finish(answer.Text)
			var ended atomic.Bool
			s.noteLoneClosingTag(&ended)
			if w.shown != c.most && (!c.retracts || !strings.HasPrefix(c.most, w.shown)) || w.retracted != c.retracts || ended.Load() != c.endsModel {
				t.Fatalf("%q: got %+v, and the model's previews ended: %t", c.text, w, ended.Load())
			}
		}
	}
}
