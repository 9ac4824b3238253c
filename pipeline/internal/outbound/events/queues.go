package events

import (
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
)

// pending is an entry that the consumer has delivered, and whose events are still to be taken.
// It has no body, so what waits costs little, and what is erased meanwhile is never sent.
type pending struct {
	key names.Key // empty if the entry makes no event
	seq uint64
	at  time.Time
	msg jetstream.Msg
}

// queues has each conversation's pending entries, in order. It is safe for concurrent use.
type queues struct {
	mu    sync.Mutex
	byKey map[names.Key][]pending
	held  map[uint64]bool
}

func newQueues() *queues {
	return &queues{byKey: map[names.Key][]pending{}, held: map[uint64]bool{}}
}

// push adds an entry, and reports whether its conversation had none.
func (q *queues) push(p pending) (isFirst bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.byKey[p.key] = append(q.byKey[p.key], p)
	q.held[p.seq] = true
	return len(q.byKey[p.key]) == 1
}

// pop removes a conversation's first entry, and returns its next one if it has any.
func (q *queues) pop(key names.Key) (next pending, more bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	queue := q.byKey[key]
	delete(q.held, queue[0].seq)
	if len(queue) == 1 {
		delete(q.byKey, key)
		return pending{}, false
	}
	q.byKey[key] = queue[1:]
	return queue[1], true
}

func (q *queues) holds(seq uint64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.held[seq]
}

func (q *queues) all() (entries []pending) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, queue := range q.byKey {
		entries = append(entries, queue...)
	}
	return entries
}
