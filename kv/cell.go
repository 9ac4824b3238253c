package kv

import (
	"context"
	"errors"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
)

// Cell is one key of one bucket. It remembers the revision that it last saw,
// so an uncontended change is one operation. It is not safe for concurrent use.
type Cell[T any] struct {
	buckets  Buckets
	bucket   string
	key      Key
	value    T
	revision uint64
}

// Value returns the value that the cell last saw.
func (c *Cell[T]) Value() T { return c.value }

// Revision returns the revision at which the cell last saw its value.
func (c *Cell[T]) Revision() uint64 { return c.revision }

// Load reads the value, possibly from a replica that is behind. One that is
// missing or unreadable is zero.
func (c *Cell[T]) Load(ctx context.Context) (T, error) {
	stored, err := stream.AskReplica(ctx, c.buckets.JetStream, c.buckets.Namespace.BucketStream(c.bucket), c.subject())
	value := stream.JSONOrZero[T](stored.Data)
	if err == nil {
		c.value = value
		c.revision = stored.Seq
	}
	return value, err
}

func (c *Cell[T]) subject() string { return c.buckets.Namespace.BucketKey(c.bucket, c.key) }

// Change replaces the value with what change makes of it, and returns the
// result. If another writer got there first, change runs again on that writer's
// value. It returns false to leave the value as it is.
func (c *Cell[T]) Change(ctx context.Context, change func(T) (T, bool)) (T, error) {
	began := time.Now()
	if next, wanted := change(c.value); wanted {
		if err := c.swap(ctx, next); !errors.Is(err, stream.ErrRefused) {
			return c.value, err
		}
	}
	ctx, cancel := context.WithDeadline(ctx, began.Add(limits.NATSTimeout))
	defer cancel()
	return c.reloadAndChange(ctx, change)
}

func (c *Cell[T]) reloadAndChange(ctx context.Context, change func(T) (T, bool)) (T, error) {
	for range backoff.Conflict.Tries(ctx) {
		if _, err := c.Load(ctx); err != nil {
			return c.value, err
		}
		next, wanted := change(c.value)
		if !wanted {
			return c.value, nil
		}
		if err := c.swap(ctx, next); !errors.Is(err, stream.ErrRefused) {
			return c.value, err
		}
	}
	return c.value, ctx.Err()
}

func (c *Cell[T]) swap(ctx context.Context, next T) error {
	revision, err := stream.SwapJSON(ctx, c.buckets.JetStream, c.subject(), next, c.revision)
	if err == nil {
		c.value = next
		c.revision = revision
	}
	return err
}
