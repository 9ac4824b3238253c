package store

import (
	"fmt"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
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
func (w *Watch) record(ns names.Namespace, began reading, found disk, u usage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !began.at.Before(w.pool.measured.at) {
		w.pool.disk, w.pool.measured = found, began
	}
	if t := w.tenants[ns]; t != nil {
		t.usage = u
	}
}

// charge counts bytes that a store is about to write. They are negative for a refund.
func (w *Watch) charge(ns names.Namespace, bytes int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pool.charged += bytes
	if t := w.tenants[ns]; t != nil {
		t.stored += bytes
	}
}

// room is how many more bytes a namespace may take, given what it knows to be free. One that is alone may take them all.
//
// Half of the disk is guaranteed, in equal shares, and the other half goes to whoever needs it. So a
// namespace may take what is left of its own share, or else all that is free but for what is left of the others'.
func (w *Watch) room(ns names.Namespace, free int64) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	sharers := max(w.expected, len(w.tenants))
	if sharers <= 1 {
		return free
	}
	share := w.pool.size / 2 / int64(sharers)
	pooled := w.pool.free - max(w.pool.charged-w.pool.measured.charged, 0)
	own, guaranteed := share, share*int64(sharers-len(w.tenants)) // Those that do not run yet keep their shares.
	for name, t := range w.tenants {
		left := max(share-t.stored-t.owed, 0)
		pooled -= t.owed
		guaranteed += left
		if name == ns {
			own = left
		}
	}
	free = min(free, pooled)
	return max(min(free, own), free-(guaranteed-own))
}

// full returns why the store has no room for new input, or nil. It needs the lock.
func (s *Store) full() error {
	switch {
	case s.latest.free <= s.charged:
		return errFull
	case s.watch.room(s.Namespace(), s.latest.disk.free-s.latest.usage.owed-s.charged) <= 0:
		return errShareFull
	}
	return nil
}

// usage includes what has been charged since the latest survey. It needs the lock.
func (s *Store) usage() usage {
	return usage{stored: s.latest.usage.stored + s.charged, owed: s.latest.usage.owed}
}

// usageOf sets room aside for the outcomes of some pending messages. A history may have grown to twice the size that
// [Store.OutcomeBytes] allows for. But it is then stored already, so all such excess is at most half of what is stored.
func (s *Store) usageOf(stored, pending int64) usage {
	excess := min(pending*int64(s.config.HistoryBytes), stored/2)
	return usage{stored: stored, owed: pending*int64(s.OutcomeBytes()) + excess}
}
