package turn

import (
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
)

func TestOnlyAModelCallKeepsTheCache(t *testing.T) {
	for gap, want := range map[time.Duration]bool{0: true, limits.CacheTime / 2: false} {
		w := newWorld()
		w.store(journal.Message{Message: chat.Message{ID: "first", Text: "question"}})
		answerAll(w, "ok")
		w.now = w.now.Add(gap)
		w.store(journal.Message{Message: chat.Message{ID: "aside", Text: "aside", Context: true}})
		answerAll(w, "")
		w.now = w.now.Add(gap)
		w.store(journal.Message{Message: chat.Message{ID: "second", Text: "question"}})
		a := w.worker("A")
		a.Leased()
		w.run(a)
		if step := a.generate(a.log.Pending, a.rememberedView(w.now)); step.Cacheable != want {
			t.Errorf("with gaps of %v, cacheable is %v", gap, step.Cacheable)
		}
	}
}

func TestAnImageStaysWhileTheCacheHasIt(t *testing.T) {
	for _, c := range []struct {
		name               string
		images, linesSince int
		oldestCached       string
		want               int
	}{
		{name: "an old one, with no cache", images: 1, linesSince: limits.RecentLines, want: 0},
		{name: "an old one that is cached", images: 1, linesSince: limits.RecentLines, oldestCached: "1-0", want: 1},
		{name: "more than the last few", images: 8, oldestCached: "1-0", want: 8},
		{name: "none from before the cached one", images: 8, oldestCached: "4-0", want: 5},
		{name: "too many", images: 9, oldestCached: "1-0", want: limits.RecentImages},
	} {
		var lines []journal.Line
		for i := range c.images {
			lines = append(lines, journal.Line{Role: chat.User, Seq: uint64(i + 1), Attachments: []chat.Attachment{{Type: "image/png"}}})
		}
		lines = append(lines, make([]journal.Line, c.linesSince)...)
		if got := recalledImages(lines, c.oldestCached); len(got) != c.want {
			t.Errorf("%s: the prompt has %v, want %d images", c.name, got, c.want)
		}
	}
}
