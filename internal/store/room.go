package store

import (
	"fmt"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
)

var (
	errFull      = fmt.Errorf("%w: storage is %d%% full, counting what is set aside for pending messages; wait, free some, or raise its limit", stream.ErrNoRoom, limits.StoragePercent)
	errShareFull = fmt.Errorf("%w: this bot's share of the storage is full, and the rest is kept for the other bots; wait, free some, or raise the storage's limit", stream.ErrNoRoom)
)

// disk is the storage that all namespaces draw on, in bytes of one replica. Both figures end where input is refused.
type disk struct{ size, free int64 }

// usage is what one namespace takes of the disk.
type usage struct {
	stored int64 // measured, or charged since
	owed   int64 // set aside for the outcomes of pending messages
}

func (u usage) total() int64 { return u.stored + u.owed }

// pool is the disk as any store last measured it, with what all have charged since.
type pool struct {
	disk
	measured reading
	charged  int64 // since the process began
}

// reading is the moment at which a survey began, and how much all stores had charged by then.
type reading struct {
	at      time.Time
	charged int64
}

func (w *Watch) beginReading() reading {
	w.mu.Lock()
	defer w.mu.Unlock()
	return reading{at: time.Now(), charged: w.pool.charged}
}

// record takes what a store's survey has found. Surveys overlap, so the disk is that of the one which began last.
func (w *Watch) record(s *Store, began reading, found disk, u usage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !began.at.Before(w.pool.measured.at) {
		w.pool.disk, w.pool.measured = found, began
	}
	if _, runs := w.usage[s]; runs {
		w.usage[s] = u
	}
}

// charge counts bytes that a store is about to write. They are negative for a refund.
func (w *Watch) charge(s *Store, bytes int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pool.charged += bytes
	if u, runs := w.usage[s]; runs {
		u.stored += bytes
		w.usage[s] = u
	}
}

// room is how many more bytes a store may take, given what it knows to be free. A store that is alone may take them all.
//
// Half of the disk is guaranteed, in equal shares, and the other half goes to whoever needs it. So a
// store may take what is left of its own share, or else all that is free but for what is left of the others'.
func (w *Watch) room(s *Store, free int64) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	stores := max(w.expected, len(w.usage))
	if stores <= 1 {
		return free
	}
	share := w.pool.size / 2 / int64(stores)
	left := func(u usage) int64 { return max(share-u.total(), 0) }
	pooled := w.pool.free - max(w.pool.charged-w.pool.measured.charged, 0)
	guaranteed := share * int64(stores-len(w.usage)) // Those that do not run yet keep their shares.
	for _, u := range w.usage {
		pooled -= u.owed
		guaranteed += left(u)
	}
	free = min(free, pooled)
	own := left(w.usage[s])
	return max(min(free, own), free-(guaranteed-own))
}

// full returns why the store has no room for new input, or nil. It needs the lock.
func (s *Store) full() error {
	switch {
	case s.latest.free <= s.charged:
		return errFull
	case s.watch.room(s, s.latest.disk.free-s.latest.usage.owed-s.charged) <= 0:
		return errShareFull
	}
	return nil
}

// usage includes what has been charged since the latest survey. It needs the lock.
func (s *Store) usage() usage {
	return usage{stored: s.latest.usage.stored + s.charged, owed: s.latest.usage.owed}
}
