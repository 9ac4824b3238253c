package gate

import (
	"context"
	"sync"

	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/names"
)

// heads caches documents' last records, so that an uncontended write needs no read. The conditional
// append makes a stale one harmless. It also queues this process's writers of each document.
type heads struct {
	room *recent.Room

	mu      sync.Mutex
	records map[names.Path]record
	bytes   int
	locks   map[names.Path]*pathLock
}

type pathLock struct {
	lock  chan struct{}
	users int
}

func newHeads(room *recent.Room) *heads {
	return &heads{room: room, records: map[names.Path]record{}, locks: map[names.Path]*pathLock{}}
}

func (h *heads) guess(at names.Path) record {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.records[at]
}

func (h *heads) remember(at names.Path, head record) {
	defer h.room.Fit(h)
	h.mu.Lock()
	defer h.mu.Unlock()
	if old := h.records[at]; head.lacksContent() && old.seq == head.seq {
		return // The same record is known already, perhaps with its content.
	}
	if head.delta != nil && !head.lacksContent() {
		head.body = "" // It is part of the content now.
	}
	h.forget(at)
	h.records[at] = head
	h.bytes += head.memorySize()
}

// Held implements [recent.Cache].
func (h *heads) Held() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.bytes
}

// Shed implements [recent.Cache]. It evicts a sixteenth, at random.
func (h *heads) Shed() {
	h.mu.Lock()
	defer h.mu.Unlock()
	kept := h.bytes / 16 * 15
	for at := range h.records {
		if h.forget(at); h.bytes <= kept {
			return
		}
	}
}

func (h *heads) forget(at names.Path) {
	if old, known := h.records[at]; known {
		h.bytes -= old.memorySize()
		delete(h.records, at)
	}
}

// place is one writer's place in this process's queues of some documents.
type place struct {
	heads   *heads
	paths   []names.Path
	isFirst bool
}

// await joins the queues and waits for the head of them all, unless the writer is there already.
func (p *place) await(ctx context.Context) (err error) {
	if !p.isFirst {
		err = p.heads.lock(ctx, p.paths)
		p.isFirst = err == nil
	}
	return err
}

// leave lets the next writers go ahead.
func (p *place) leave() {
	if p.isFirst {
		p.heads.unlock(p.paths)
		p.isFirst = false
	}
}

// lock waits until earlier writers of the documents have returned. The paths must be in order, so that no two wait for each other.
func (h *heads) lock(ctx context.Context, paths []names.Path) error {
	for i, at := range paths {
		select {
		case h.join(at, 1).lock <- struct{}{}:
		case <-ctx.Done():
			h.join(at, -1)
			h.unlock(paths[:i])
			return ctx.Err()
		}
	}
	return nil
}

func (h *heads) unlock(paths []names.Path) {
	for _, at := range paths {
		<-h.join(at, -1).lock
	}
}

// join adds to the number of writers that hold or await a path's lock, and returns the lock.
func (h *heads) join(at names.Path, users int) *pathLock {
	h.mu.Lock()
	defer h.mu.Unlock()
	l := h.locks[at]
	if l == nil {
		l = &pathLock{lock: make(chan struct{}, 1)}
		h.locks[at] = l
	}
	l.users += users
	if l.users == 0 {
		delete(h.locks, at)
	}
	return l
}

func (r record) memorySize() int { return recordOverhead + max(len(r.content), len(r.body)) }
