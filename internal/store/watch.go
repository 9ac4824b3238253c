package store

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/turngate/turngate/internal/names"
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
	tenants  map[names.Namespace]*tenant
	pool     pool
}

// tenant is a namespace that has stores running. It has two while a bot is being replaced.
type tenant struct {
	usage
	stores int
}

// NewWatch returns a watch with no stores.
func NewWatch() *Watch {
	return &Watch{turns: time.NewTicker(surveyEvery), tenants: map[names.Namespace]*tenant{}}
}

// Expect says how many namespaces there are to be, so that the first to open leave room for the others.
func (w *Watch) Expect(namespaces int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.expected = namespaces
}

// namespaces is how many share the watch.
func (w *Watch) namespaces() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return max(w.expected, len(w.tenants), 1)
}

func (w *Watch) join(ns names.Namespace, u usage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tenants[ns] == nil {
		w.tenants[ns] = &tenant{usage: u}
	}
	w.tenants[ns].stores++
}

func (w *Watch) leave(ns names.Namespace) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tenants[ns].stores--
	if w.tenants[ns].stores == 0 {
		delete(w.tenants, ns)
	}
}
