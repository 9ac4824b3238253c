package store

import (
	"sync"
	"sync/atomic"
	"time"
)

// Watch is what the stores of one process share: the watch on NATS's health, and the storage's room.
// It is safe for concurrent use.
//
// Stores with work survey by themselves. Those at rest take turns, so that together they cost what one does.
type Watch struct {
	// turns hands each tick to the resting store that has waited longest.
	turns *time.Ticker
	// breaks counts the times that a store's surveys began to fail, which resting stores have not seen for themselves.
	breaks atomic.Uint64

	mu       sync.Mutex
	expected int
	usage    map[*Store]usage // of those that run
	pool     pool
}

// NewWatch returns a watch with no stores.
func NewWatch() *Watch {
	return &Watch{turns: time.NewTicker(surveyEvery), usage: map[*Store]usage{}}
}

// Expect says how many stores there are to be, so that the first to open leave room for the others.
func (w *Watch) Expect(stores int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.expected = stores
}

// stores is how many share the watch.
func (w *Watch) stores() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return max(w.expected, len(w.usage), 1)
}

func (w *Watch) join(s *Store, u usage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.usage[s] = u
}

func (w *Watch) leave(s *Store) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.usage, s)
}
