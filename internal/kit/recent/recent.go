// Package recent is a map that forgets, so that an idle conversation costs no memory.
package recent

import (
	"sync"
	"time"
)

// Map keeps a value for at least Keep after its last change. It is safe for concurrent use.
type Map[V any] struct {
	Keep time.Duration
	// MaxKeys, if set, lets a value go early once that many other keys have changed.
	MaxKeys int

	mu         sync.Mutex
	young, old map[string]*V
	rotated    time.Time
}

// Change runs change on a key's value, which is zero if it is new or forgotten.
func (m *Map[V]) Change(key string, now time.Time, change func(*V)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if age := now.Sub(m.rotated); age > 2*m.Keep {
		m.young, m.old, m.rotated = map[string]*V{}, nil, now
	} else if age > m.Keep || m.MaxKeys > 0 && len(m.young) >= m.MaxKeys {
		m.young, m.old, m.rotated = map[string]*V{}, m.young, now
	}
	value := m.young[key]
	if value == nil {
		if value = m.old[key]; value == nil {
			value = new(V)
		}
		m.young[key] = value
	}
	change(value)
}
