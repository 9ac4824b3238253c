// Package kv holds the three buckets with which workers coordinate: counters,
// timers and leases. Each has readable JSON under a conversation's key, and
// each value changes only by compare-and-swap on its revision.
//
// The buckets save time and model calls. They may be read stale, wiped or be
// unavailable, and the conversation log rebuilds them. Workers wipe
// counters that have been put back to an earlier state.
//
// A bot does not need this package; package pipeline wires it up.
package kv
