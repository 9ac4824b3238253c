package events

import (
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// pending is an entry whose events are still to be taken.
// It has no body, so what waits costs little, and what is erased meanwhile is never sent.
type pending struct {
	key     names.Key // empty if the entry makes no event
	seq     uint64
	at      time.Time
	erasure bool
	msg     jetstream.Msg // nil unless the consumer has delivered it
}

// queue is what one conversation has still to post.
//
// While it is parked, a stored bookmark stands for its entries, which are acknowledged as they come and are later found
// in its log. It then takes no more memory however long it gets. An erasure is not in that log, so it is always held.
type queue struct {
	key  names.Key
	held []pending // unacknowledged, in order

	from, through uint64 // the part of the log that is parked; from is 0 if none is
	bookmarked    bool   // A bookmark may be stored.
}

// covers reports whether the bookmark stands for an entry.
func (q *queue) covers(p pending) bool { return q.from > 0 && p.seq >= q.from && !p.erasure }

// queues has a queue for each conversation that has something to post. It is safe for concurrent use.
type queues struct {
	crowd int // how many held entries are enough to start parking

	mu        sync.Mutex
	byKey     map[names.Key]*queue
	held      map[uint64]bool
	bookmarks int
	crowded   chan struct{} // closed while a crowd of entries is held
}

// newQueues starts with the stored bookmarks, for a consumer that has delivered the entries through
// a sequence, and that stops once it has so many unacknowledged.
func newQueues(bookmarks map[names.Key]uint64, through uint64, mostHeld int) *queues {
	qs := &queues{crowd: max(mostHeld/2, 1), byKey: map[names.Key]*queue{}, held: map[uint64]bool{}, bookmarks: len(bookmarks), crowded: make(chan struct{})}
	for key, from := range bookmarks {
		qs.byKey[key] = &queue{key: key, from: from, through: through, bookmarked: true}
	}
	return qs
}

// push adds an entry. It reports whether its conversation had no queue, and whether the entry is to stay unacknowledged.
func (qs *queues) push(p pending) (isFirst, isHeld bool) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.held[p.seq] {
		return false, true
	}
	q, had := qs.byKey[p.key]
	if !had {
		q = &queue{key: p.key}
		qs.byKey[p.key] = q
	}
	q.through = max(q.through, p.seq)
	if q.covers(p) {
		return false, false
	}
	q.held = append(q.held, p)
	qs.held[p.seq] = true
	if len(qs.held) == qs.crowd {
		close(qs.crowded)
	}
	return !had, true
}

func (qs *queues) release(p pending) {
	if len(qs.held) == qs.crowd {
		qs.crowded = make(chan struct{})
	}
	delete(qs.held, p.seq)
}

// look returns a copy of a conversation's queue, with only the first of the entries that it holds.
func (qs *queues) look(key names.Key) queue {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := *qs.byKey[key]
	q.held = slices.Clone(q.held[:min(len(q.held), 1)])
	return q
}

// finish takes out an entry that has been posted, and reports whether it was held.
func (qs *queues) finish(p pending) (wasHeld bool) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.byKey[p.key]
	if q.from > 0 {
		q.from = max(q.from, p.seq+1)
	}
	if wasHeld = len(q.held) > 0 && q.held[0].seq == p.seq; wasHeld {
		q.held = q.held[1:]
		qs.release(p)
	}
	return wasHeld
}

// closeIfEmpty checks and removes in one step, so that no entry is left without a sender.
func (qs *queues) closeIfEmpty(key names.Key) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if q := qs.byKey[key]; len(q.held) > 0 || q.bookmarked {
		return false
	}
	delete(qs.byKey, key)
	return true
}

// whenCrowded returns a channel that is closed once the consumer is in danger of stopping.
func (qs *queues) whenCrowded() <-chan struct{} {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	return qs.crowded
}

// isHog reports whether one conversation alone holds half a crowd.
func (qs *queues) isHog(key names.Key) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	return len(qs.held) >= qs.crowd && 2*len(qs.byKey[key].held) >= qs.crowd
}

// reserveBookmark reports whether a conversation that is not parked may be.
func (qs *queues) reserveBookmark(key names.Key) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.byKey[key]
	if !q.bookmarked && qs.bookmarks < limits.ParkedEvents {
		q.bookmarked = true
		qs.bookmarks++
	}
	return q.bookmarked && q.from == 0
}

// forgetBookmark is called once a conversation's bookmark has been removed.
func (qs *queues) forgetBookmark(key names.Key) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	qs.byKey[key].bookmarked = false
	qs.bookmarks--
}

// park is called once a bookmark at from is stored. It returns the entries that need no longer be held.
func (qs *queues) park(key names.Key, from uint64) (covered []pending) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.byKey[key]
	q.from = from
	var kept []pending
	for _, p := range q.held {
		if q.covers(p) {
			covered = append(covered, p)
			qs.release(p)
		} else {
			kept = append(kept, p)
		}
	}
	q.held = kept
	return covered
}

// unpark holds a conversation's entries again from now on, unless one has come after through.
func (qs *queues) unpark(key names.Key, through uint64) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if q := qs.byKey[key]; q.through == through {
		q.from = 0
	}
}

func (qs *queues) holds(seq uint64) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	return qs.held[seq]
}

func (qs *queues) all() (entries []pending) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for _, q := range qs.byKey {
		entries = append(entries, q.held...)
	}
	return entries
}
