package turn

import "github.com/turngate/turngate/internal/journal"

// Queue is what the index of those who wait for a human must be told.
type Queue struct {
	Wait journal.Wait
	// AsOf is the last entry that was read.
	AsOf uint64
}

// queue returns nil if nobody has waited since the last acknowledged outcome, so that a plain turn leaves the index alone.
func (t *Decider) queue() *Queue {
	if !t.waited {
		return nil
	}
	return &Queue{Wait: t.log.Wait, AsOf: t.log.Tail}
}
