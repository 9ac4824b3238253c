package store

import (
	"testing"

	"github.com/turngate/turngate/internal/limits"
)

func TestRoomIsSetAsideForHistoriesThatHaveGrown(t *testing.T) {
	const history, pending = 1000, 10
	s := &Store{config: Config{HistoryBytes: history}}
	for stored, wantEach := range map[int64]int64{0: history, pending * 2 * history: 2 * history, 1 << 30: 2 * history} {
		if got, want := s.usageOf(stored, pending).owed, pending*(wantEach+limits.OutcomeBytes); got != want {
			t.Errorf("with %d bytes stored, %d are set aside, want %d", stored, got, want)
		}
	}
}
