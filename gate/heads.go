package gate

import (
	"context"
	"sync"

	"github.com/turngate/turngate/internal/names"
)

const headsBytes = 16 << 20

// heads saves work, and nothing rests on it. It remembers documents' last
// records, so that an uncontended write needs no read: a conditional append
// makes an old one harmless. And it lines up this process's writers of one
// document, who would only refuse each other.
type heads struct {
	mu      sync.Mutex
	records map[names.Path]record
	bytes   int
	lines   map[names.Path]*line
}

type line struct {
	lock    chan struct{}
	members int
}

func newHeads() *heads {
	return &heads{records: map[names.Path]record{}, lines: map[names.Path]*line{}}
}

func (h *heads) guess(at names.Path) record {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.records[at]
}

func (h *heads) remember(at names.Path, head record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.forget(at)
	for other := range h.records { // The order is random, and so is what goes.
		if h.bytes <= headsBytes {
			break
		}
		h.forget(other)
	}
	h.records[at] = head
	h.bytes += len(head.content) + recordOverhead
}

func (h *heads) forget(at names.Path) {
	if old, known := h.records[at]; known {
		h.bytes -= len(old.content) + recordOverhead
		delete(h.records, at)
	}
}

// exclusively runs write once those that came before it have returned.
func (h *heads) exclusively(ctx context.Context, at names.Path, write func()) error {
	l := h.join(at, 1)
	defer h.join(at, -1)
	select {
	case l.lock <- struct{}{}:
		defer func() { <-l.lock }()
		write()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (h *heads) join(at names.Path, members int) *line {
	h.mu.Lock()
	defer h.mu.Unlock()
	l := h.lines[at]
	if l == nil {
		l = &line{lock: make(chan struct{}, 1)}
		h.lines[at] = l
	}
	if l.members += members; l.members == 0 {
		delete(h.lines, at)
	}
	return l
}
