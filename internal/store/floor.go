package store

import (
	"context"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store/loss"
)

// Floor is a recent position in the chat stream up to which the counters had every turn.
// A turn takes it, calls [Store.WriteCounter], and then asks [Store.Confirm] how much of the log it may skip.
type Floor struct {
	counted    loss.Floor
	connection uint64 // on which it was found
}

// Floor returns the latest floor, or one that skips nothing if the streams could not be checked after a rest.
func (s *Store) Floor() Floor {
	if !s.awaken() {
		return Floor{}
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.floor
}

// Confirm returns the sequence of a floor, or 0 if the counters may have been put back since it was found.
func (s *Store) Confirm(floor Floor) uint64 {
	if floor.connection != s.connections() || !s.losses.Fence.Holds(floor.counted) {
		return 0
	}
	return floor.counted.Seq
}

// WriteCounter replaces a conversation's counter with what change makes of it, and notices a bucket that has been put back.
func (s *Store) WriteCounter(ctx context.Context, key names.Key, cell loss.Cell, change func(journal.Counter) journal.Counter) (journal.Counter, error) {
	return s.losses.Fence.Write(ctx, key, cell, change)
}

// connection remembers when the current connection to NATS was first seen.
type connection struct {
	mu         sync.Mutex
	since      time.Time
	reconnects uint64
}

// Connected is a time since which the connection has not broken, so that NATS has been neither restarted nor restored.
func (s *Store) Connected() time.Time {
	c, reconnects := &s.connection, s.js.Conn().Stats().Reconnects
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.since.IsZero() || c.reconnects != reconnects {
		c.since = s.Now()
		c.reconnects = reconnects
	}
	return c.since
}
