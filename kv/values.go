package kv

import (
	"time"

	"github.com/turngate/turngate/internal/journal"
)

// Counter answers "is there news?" without a read of the log, and points to the last turn that is finished.
// It is defined beside the log, because the storage's checks hold the two against each other.
type Counter = journal.Counter

// Timer is a debounce window. It is spent once it is due, and is not deleted.
type Timer struct {
	// Version is the sequence of the message that opened the window.
	Version uint64    `json:"version"`
	Opened  time.Time `json:"opened"`
	Due     time.Time `json:"due"`
	// Why says in plain words how long a learned window is, and why.
	Why string `json:"why,omitempty"`
}

// Lease says which worker runs a conversation's turn. The expiry is part of
// the value because an Update drops a key's own TTL.
type Lease struct {
	// Holder is empty once the lease is released.
	Holder  string    `json:"holder"`
	Expires time.Time `json:"expires"`
}

func (l Lease) isFree(now time.Time) bool { return l.Holder == "" || !now.Before(l.Expires) }
