// Package kv holds the three buckets with which workers coordinate: counters,
// timers and leases. Each has readable JSON under a conversation's key. Counters
// and leases change only by compare-and-swap on their revisions.
//
// The buckets save time and model calls. They may be read stale, wiped or be
// unavailable, and the conversation log rebuilds them. So for a moment two
// workers may both believe that they hold a lease.
//
// A bot does not need this package; package pipeline creates the buckets and wires it up.
package kv
