package recent

import "sync"

// Cache is something that a [Room] can make smaller.
type Cache interface {
	// Held is the size of all that it keeps.
	Held() int
	// Shed forgets some of that, and at least one thing.
	Shed()
}

// Room bounds several caches together. When they have too much the largest gives way, so a busy one
// has what the others leave, and cannot push out a smaller one. It is safe for concurrent use.
type Room struct {
	Most int

	mu    sync.Mutex
	sizes map[Cache]int
	total int
}

// Fit is called after a cache has changed, and without that cache's lock. A nil room does nothing.
func (r *Room) Fit(changed Cache) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.measure(changed)
	for r.total > r.Most {
		largest := r.largest()
		largest.Shed()
		r.measure(largest)
	}
}

// measure drops a cache that is empty, so one that is no longer used is in time let go.
func (r *Room) measure(c Cache) {
	size := c.Held()
	r.total += size - r.sizes[c]
	switch {
	case size == 0:
		delete(r.sizes, c)
	case r.sizes == nil:
		r.sizes = map[Cache]int{c: size}
	default:
		r.sizes[c] = size
	}
}

func (r *Room) largest() (largest Cache) {
	for c, size := range r.sizes {
		if size > r.sizes[largest] {
			largest = c
		}
	}
	return largest
}
