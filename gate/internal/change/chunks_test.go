package change

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/kit/diff"
)

func TestDistantChangesOfALongContentCostLittle(t *testing.T) {
	noise := make([]byte, 2*longStretch)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	numbered := func(format string) string {
		var all strings.Builder
		for i := 0; all.Len() < 2*longStretch; i++ {
			fmt.Fprintf(&all, format, i)
		}
		return all.String()
	}
	for name, base := range map[string]string{
		"binary": string(noise), "short lines": numbered("%d\n"), "one line": numbered(`{"id":%d},`), "one letter": strings.Repeat("x", 2*longStretch),
	} {
		middle := len(base) / 2
		content := base[:100] + "first" + base[100:middle] + base[middle+7:len(base)-100] + "last" + base[len(base)-100:]
		delta := DeltaOf(base, content)
		if built, fits := delta.Apply(base, delta.Literal(content), len(content)); !fits || built != content || delta.Cost() > 4*longestChunk {
			t.Errorf("%s: it fits: %t, and costs %d", name, fits, delta.Cost())
		}
	}
}

func TestMergesAndPatchesSayWhatIsTooLong(t *testing.T) {
	base := strings.Repeat("\n", diff.MostLines+1)
	if _, err := Merge(base, "a"+base, base+"b"); !errors.Is(err, ErrOverlap) || !strings.Contains(err.Error(), "too many to merge") {
		t.Errorf("a merge: %v", err)
	}
	patch, _ := ParseMergePatch(`{"a":1}`)
	document := "{" + base + "}"
	if _, err := patch.Apply(document, document); !errors.Is(err, ErrInapplicable) || !strings.Contains(err.Error(), "use an edit") {
		t.Errorf("a patch: %v", err)
	}
}
