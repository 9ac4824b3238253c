package kv

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
)

// Cell is one key of one bucket. It remembers the revision that it last saw,
// so an uncontended change is one operation. It is not safe for concurrent use.
type Cell[T Counter | Timer | Lease] struct {
	bucket   *bucket
	key      string
	value    T
	revision uint64
	missing  bool // a read found nothing, which may be a delete marker
}

// Value returns the value that the cell last saw.
func (c *Cell[T]) Value() T { return c.value }

// Revision returns the revision at which the cell last saw its value.
func (c *Cell[T]) Revision() uint64 { return c.revision }

// Assume gives a new cell what an earlier one saw. If that is out of date, a change only costs a read more.
func (c *Cell[T]) Assume(value T, revision uint64) { c.value, c.revision = value, revision }

// Load reads the value, possibly from a replica that is behind. One that is
// missing or unreadable is zero.
func (c *Cell[T]) Load(ctx context.Context) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	var value, zero T
	entry, err := c.bucket.Get(ctx, c.key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		c.value, c.revision, c.missing = zero, 0, true
		return zero, nil
	}
	if err != nil {
		return zero, err
	}
	if json.Unmarshal(entry.Value(), &value) != nil {
		value = zero
	}
	c.value, c.revision, c.missing = value, entry.Revision(), false
	return value, nil
}

// Change replaces the value with what change makes of it, and returns the
// result. If another writer got there first, change runs again on that writer's
// value. It returns false to leave the value as it is.
func (c *Cell[T]) Change(ctx context.Context, change func(T) (T, bool)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	for loads := 0; ; loads++ {
		if next, wanted := change(c.value); wanted {
			if err := c.swap(ctx, next); !errors.Is(stream.Translate(err), stream.ErrRefused) {
				return c.value, err
			}
		} else if loads > 0 {
			return c.value, nil
		}
		if loads > 0 {
			if err := backoff.Conflict.Sleep(ctx, loads); err != nil {
				return c.value, err
			}
		}
		if _, err := c.Load(ctx); err != nil {
			return c.value, err
		}
	}
}

func (c *Cell[T]) swap(ctx context.Context, next T) error {
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	var revision uint64
	if c.missing {
		revision, err = c.bucket.Create(ctx, c.key, data) // An Update at a delete marker's revision.
	} else {
		revision, err = c.bucket.update(ctx, c.key, data, c.revision)
	}
	if err == nil {
		c.value, c.revision, c.missing = next, revision, false
	}
	return err
}
