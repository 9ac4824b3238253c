package census

import (
	"slices"
	"testing"
)

func TestAHoleOrALapEndsWhatIsKnown(t *testing.T) {
	var mine, other Census
	expect := func(from uint64, want ...uint64) {
		t.Helper()
		if got := mine.Since(from, "ann"); !slices.Equal(got, want) {
			t.Errorf("from %d: got %v, want %v", from, got, want)
		}
	}
	mine.Take(1, "ann")
	other.Take(2, "bob")
	other.Take(3, "ann")
	mine.Take(4, "ann")
	expect(1, 1)
	mine.Hear(other.Untold())
	expect(1, 1, 3, 4)
	expect(1 + size)
	mine.Take(3+size, "bob")
	expect(1, 1)
}
