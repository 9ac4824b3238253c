// Package kv holds the three buckets with which workers coordinate: counters,
// timers and leases. Each has readable JSON under a conversation's key, and
// each value changes only by compare-and-swap on its revision.
//
// The buckets save time and model calls. No promise rests on them: they may be
// stale, wiped or unavailable, and the conversation log rebuilds them.
//
// A bot does not need this package; package pipeline wires it up.
package kv
