package worker_test

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// backUp stops a bot, and returns a copy of its folder.
func (b *bot) backUp(dir string) string {
	testkit.OK(b.t, b.Close())
	backup := b.t.TempDir()
	testkit.OK(b.t, os.CopyFS(backup, os.DirFS(dir)))
	return backup
}

func TestAReplyToANewMessageNeverHasAnOldID(t *testing.T) {
	for name, c := range map[string]struct {
		before, after []string
		restartAgain  bool
		sameID        bool
	}{
		"nothing new":               {before: []string{"a", "b"}, sameID: true},
		"a new message":             {before: []string{"a"}, after: []string{"c"}},
		"and a restart after that":  {before: []string{"a", "b"}, after: []string{"c"}, restartAgain: true},
		"nothing new, two restarts": {before: []string{"a", "b"}, restartAgain: true, sameID: true},
	} {
		testkit.Bubble(t, func(t *testing.T) {
			start := func(dir string, texts []string) *bot {
				b := startBot(t, pipeline.Config{DataDir: dir, Quiet: new(12 * time.Second), MaxWait: time.Minute}, new(switchable).answer)
				for _, text := range texts {
					b.turn("ann", text)
				}
				return b
			}
			answer := func(b *bot) responder.Reply {
				time.Sleep(12 * time.Second)
				b.expectCounts(1, 0)
				testkit.OK(t, b.Close())
				return b.heard()[0]
			}
			dir := t.TempDir()
			backup := start(dir, c.before).backUp(dir)
			restored := start(backup, c.after)
			if c.restartAgain {
				testkit.OK(t, restored.Close())
				restored = start(backup, nil)
			}
			first, second := answer(start(dir, nil)), answer(restored)
			if first.ID != first.Turn || second.Turn != first.Turn || (second.ID == first.ID) != c.sameID {
				t.Errorf("%s: the reply was %+v, and after the restore %+v", name, first, second)
			}
		})
	}
}

func TestEraseLeavesNoTextOnDisk(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var llm switchable
		dir := t.TempDir()
		b := startBot(t, pipeline.Config{DataDir: dir}, llm.answer)
		for i := range 10 {
			b.turn("ann", fmt.Sprint("my-secret ", i))
			b.turn("bob", fmt.Sprint("his-word ", i))
		}
		llm.fail(responder.Permanent(errors.New("cannot say my-secret")))
		b.turn("ann", "my-secret again")
		b.say("ann", "my-secret, pending")
		before := testkit.CopiesIn(t, dir, "my-secret")
		testkit.OK(t, b.Admin().Erase(t.Context(), "ann"))
		if after, others := testkit.CopiesIn(t, dir, "my-secret"), testkit.CopiesIn(t, dir, "his-word"); before < 40 || after > 0 || others < 40 {
			t.Errorf("%d copies before, %d after, and %d of another's text", before, after, others)
		}
	})
}
