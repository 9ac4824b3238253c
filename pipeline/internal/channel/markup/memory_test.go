// The race detector makes pools drop what they hold, so allocations would say nothing under it.
//go:build !race

package markup_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
	"github.com/turngate/turngate/pipeline/internal/channel/slack"
)

func TestPathologicalTextTakesBoundedMemoryAndTime(t *testing.T) {
	const size, perByte = 32 << 10, 3000
	const patience = 4 * time.Second // The slowest text takes a twentieth of this.
	for name, text := range pathological(size) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		began := time.Now()
		pieces := slack.Service.Markup.Render(text)
		if took := time.Since(began); took > patience {
			t.Errorf("%q took %v", name, took)
		}
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; len(pieces) == 0 || allocated > size*perByte {
			t.Errorf("%q gave %d pieces, and took %d bytes", name, len(pieces), allocated)
		}
	}
}

func TestDeeplyNestedStylesAreCutQuickly(t *testing.T) {
	began := time.Now()
	if parts := markup.MarkdownParts(pathological(128 << 10)["one run"], 2000); len(parts) < 64 || time.Since(began) > testkit.Patience/4 {
		t.Errorf("it took %v to make %d parts", time.Since(began), len(parts))
	}
}
