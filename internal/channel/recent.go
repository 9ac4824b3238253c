package channel

import (
	"maps"
	"sync"
	"time"
)

// recent is a map that forgets what has not been changed for a while, so that an idle chat costs nothing.
type recent[V any] struct {
	keep time.Duration

	mu      sync.Mutex
	entries map[string]dated[V]
	swept   time.Time
}

type dated[V any] struct {
	value V
	at    time.Time
}

func (r *recent[V]) change(key string, now time.Time, change func(*V)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := func(_ string, entry dated[V]) bool { return now.Sub(entry.at) > r.keep }
	if r.entries == nil {
		r.entries = map[string]dated[V]{}
	}
	if now.Sub(r.swept) > r.keep {
		maps.DeleteFunc(r.entries, old)
		r.swept = now
	}
	var value V
	if entry := r.entries[key]; !old(key, entry) {
		value = entry.value
	}
	change(&value)
	r.entries[key] = dated[V]{value, now}
}
