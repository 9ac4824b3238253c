package recent

import (
	"testing"
	"time"
)

func TestAValueLastsWhileItIsUsed(t *testing.T) {
	m, now := Map[int]{Keep: time.Minute}, time.Now()
	count := func(after time.Duration) (n int) {
		now = now.Add(after)
		m.Change("a", now, func(v *int) { *v++; n = *v })
		return n
	}
	for want := 1; want < 10; want++ {
		if got := count(59 * time.Second); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	}
	if got := count(3 * time.Minute); got != 1 {
		t.Errorf("got %d after it was idle", got)
	}
}
