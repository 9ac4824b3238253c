// Package recent is a map that forgets, so that an idle conversation costs no memory.
package recent

import (
	"cmp"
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
	// Room, if set, also lets values go early, once it is full.
	Room *Room

	mu         sync.Mutex
	young, old map[string]*V
	youngSize  int
	oldSize    int
	rotated    time.Time
}

// Change runs change on a key's value, which is zero if it is new or forgotten.
func (m *Map[V]) Change(key string, now time.Time, change func(*V)) {
	defer m.Room.Fit(m)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forget(now)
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

// Set replaces a key's value.
func (m *Map[V]) Set(key string, now time.Time, value V) {
	m.Change(key, now, func(v *V) { *v = value })
}

// Get returns a key's value, or zero. It makes the map keep nothing longer.
func (m *Map[V]) Get(key string, now time.Time) (value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forget(now)
	if found := cmp.Or(m.young[key], m.old[key]); found != nil {
		return *found
	}
	return value
}

// Take removes and returns a key's value, or returns zero.
func (m *Map[V]) Take(key string, now time.Time) (value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forget(now)
	if old := m.old[key]; old != nil {
		value = *old
		delete(m.old, key)
	}
	if young := m.young[key]; young != nil {
		value = *young
		m.youngSize -= m.sizeOf(young)
		delete(m.young, key)
	}
	return value
}

// forget drops the old values once the young ones are old or many enough to take their place.
func (m *Map[V]) forget(now time.Time) {
	age := now.Sub(m.rotated)
	isFull := m.Most > 0 && m.youngSize >= m.Most
	if age <= m.Keep && !isFull {
		return
	}
	m.old, m.oldSize = m.young, m.youngSize
	if age > 2*m.Keep {
		m.old, m.oldSize = nil, 0
	}
	m.young = map[string]*V{}
	m.youngSize = 0
	m.rotated = now
}

// Held implements [Cache].
func (m *Map[V]) Held() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.youngSize + m.oldSize
}

// Shed implements [Cache]. It drops the old values, or the young ones if there are no old.
func (m *Map[V]) Shed() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.oldSize == 0 {
		m.young, m.youngSize = map[string]*V{}, 0
	}
	m.old, m.oldSize = nil, 0
}

func (m *Map[V]) sizeOf(value *V) int {
	if m.Size == nil {
		return 1
	}
	return m.Size(*value)
}
