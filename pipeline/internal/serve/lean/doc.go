// Package lean makes answers that fit a model's context. It does no I/O.
//
// An answer holds about [limits.LeanAnswer] bytes at most, and says what it leaves out and how to get
// that. A read or a write gives a version as "version" only if the caller can know all of its content.
//
// Nothing is remembered about a caller, so one that names a base is trusted to have seen it.
package lean

import (
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

// Fitting returns as many of the first items as one answer holds, and at least one.
func Fitting[T any](items []T) []T {
	room := limits.LeanAnswer
	for i, item := range items {
		if room -= sizeOf(item); room < 0 && i > 0 {
			return items[:i]
		}
	}
	return items
}

// sizeOf returns the bytes that an item takes in a JSON list.
func sizeOf[T any](item T) int {
	data, _ := jsontext.Marshal(item) // The types are fixed, and tested.
	return len(data) + len(",")
}
