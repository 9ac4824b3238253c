package store

import (
	"sync"
	"time"
)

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
