package ledger

import (
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

func TestAHistoryGrowsOnlyAsFarAsItCanBeCarriedAndStored(t *testing.T) {
	budget := Budget{Lines: 4, Bytes: 256 << 10, Carried: 6000}
	remembering := journal.Line{Role: chat.User, Memory: journal.MemoryRef{Seq: 1, Size: 1000}}
	for lines, want := range map[int]int{6: 6, 7: 4} {
		if got := len(budget.trim(slices.Repeat([]journal.Line{remembering}, lines))); got != want {
			t.Errorf("%d lines with memories leave %d, want %d", lines, got, want)
		}
	}
	escaped := journal.Line{Role: chat.User, Text: strings.Repeat("\x01", 8<<10)}
	for lines, want := range map[int]int{6: 6, 7: 4} {
		if got := len(budget.Storable(slices.Repeat([]journal.Line{escaped}, lines))); got != want {
			t.Errorf("%d long lines leave %d, want %d", lines, got, want)
		}
	}
}
