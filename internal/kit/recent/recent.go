// Package recent is a map that forgets, so that an idle conversation costs no memory.
package recent

import (
	"sync"
	"time"
)

// Map keeps a value for at least Keep after its last change. It is safe for concurrent use.
type Map[V any] struct {
	Keep time.Duration
	// Most, if set, lets a value go early once other values of that size in all have changed.
	Most int
	// Size measures a value. Without it, each counts as 1.
	Size func(V) int

	mu         sync.Mutex
	young, old map[string]*V
	youngSize  int
	rotated    time.Time
}

// Change runs change on a key's value, which is zero if it is new or forgotten.
func (m *Map[V]) Change(key string, now time.Time, change func(*V)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if age := now.Sub(m.rotated); age > m.Keep || m.Most > 0 && m.youngSize >= m.Most {
		m.young, m.old, m.youngSize, m.rotated = map[string]*V{}, m.young, 0, now
		if age > 2*m.Keep {
			m.old = nil
		}
	}
	value := m.young[key]
	if value != nil {
		m.youngSize -= m.sizeOf(value)
	} else if value = m.old[key]; value == nil {
		value = new(V)
	}
	m.young[key] = value
	change(value)
	m.youngSize += m.sizeOf(value)
}

func (m *Map[V]) sizeOf(value *V) int {
	if m.Size == nil {
		return 1
	}
	return m.Size(*value)
}
