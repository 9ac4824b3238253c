package folder

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/turngate/turngate/api"
)

func TestAChangeAsAWriteGivesTheChangedText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (text string) {
		for range 1 + random.IntN(12) {
			text += []string{"a\n", "aa\n", "b\n", "c\n", "d\n", "\n"}[random.IntN(6)]
		}
		return text
	}
	for range 2000 {
		old, mine := text(), text()
		w, ok := changeAsWrite([]byte(old), []byte(mine))
		got := old
		if w.Op == api.Append.Name {
			got += *w.Content
		}
		for _, edit := range w.Edits {
			if strings.Index(got, edit.Old) != strings.LastIndex(got, edit.Old) {
				t.Fatalf("%q stands twice in %q", edit.Old, got)
			}
			got = strings.Replace(got, edit.Old, *edit.New, 1)
		}
		if got != mine || ok != (old != mine) {
			t.Fatalf("from %q to %q gave %q and %t", old, mine, got, ok)
		}
	}
}
