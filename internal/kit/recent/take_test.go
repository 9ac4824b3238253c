package recent

import (
	"testing"
	"time"
)

func TestAValueThatIsTakenIsGone(t *testing.T) {
	m, now := Map[int]{Keep: time.Minute}, time.Now()
	m.Set("old", now, 1)
	m.Set("both", now, 2)
	now = now.Add(61 * time.Second)
	m.Set("both", now, 3)
	m.Set("young", now, 4)
	for key, want := range map[string]int{"old": 1, "both": 3, "young": 4, "none": 0} {
		if got, again := m.Take(key, now), m.Get(key, now); got != want || again != 0 {
			t.Errorf("%s: took %d and left %d, want %d and nothing", key, got, again, want)
		}
	}
	if kept := len(m.young) + len(m.old); kept > 0 || m.youngSize > 0 {
		t.Errorf("%d values are kept, and the young ones count as %d", kept, m.youngSize)
	}
}
