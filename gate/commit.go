package gate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

var raceBackoff = backoff.Curve{First: 200 * time.Microsecond, Longest: 20 * time.Millisecond}

type committed struct {
	stored    record
	duplicate uint64 // the version that has the idempotency key already
}

// commit appends what decide makes of a document's last record, and decides
// again if another writer gets in first. An error from decide ends it.
// The record that decide gets may lack its content.
func (g *Gate) commit(ctx context.Context, at names.Path, key string, decide func(head record) (record, error)) (c committed, err error) {
	ctx, cancel := context.WithTimeout(ctx, limits.WriteTime)
	defer cancel()
	if late := g.heads.withLock(ctx, at, func() { c, err = g.tryCommit(ctx, at, key, decide) }); late != nil {
		return c, tooBusy(late)
	}
	return c, err
}

// cachedTries is how many tries use a head that may be out of date. The conditional append checks
// a write that is based on one, but nothing checks a refusal, so that needs the leader's head.
const cachedTries = 2

func (g *Gate) tryCommit(ctx context.Context, at names.Path, key string, decide func(record) (record, error)) (committed, error) {
	for try := 0; ; try++ {
		head, err := g.headFor(ctx, at, try)
		if err != nil {
			return committed{}, err
		}
		next, err := decide(head)
		if err != nil && try < cachedTries {
			continue
		}
		if err != nil {
			return committed{}, err
		}
		switch ack, err := g.archive.append(ctx, at, next, head.seq, key); {
		case ack.Duplicate:
			return committed{duplicate: ack.Sequence}, nil
		case err == nil:
			next = next.storedAt(ack.Sequence)
			g.heads.remember(at, next)
			g.announce(at, next.Queue)
			return committed{stored: next}, nil
		case !errors.Is(err, stream.ErrRefused):
			return committed{}, fmt.Errorf("%w: NATS did not confirm the write (%w), so it may have landed; send it again under the same idempotency key, or read the document", ErrUnavailable, err)
		}
	}
}

// headFor returns the head from memory at first, then from any replica, and then from the leader.
func (g *Gate) headFor(ctx context.Context, at names.Path, try int) (record, error) {
	switch {
	case try == 0:
		return g.heads.guess(at), nil
	case try < cachedTries:
		return g.archive.quickHead(ctx, at), nil
	case try > cachedTries:
		if err := raceBackoff.Sleep(ctx, try-cachedTries); err != nil {
			return record{}, tooBusy(err)
		}
	}
	return g.readHead(ctx, at)
}

func tooBusy(cause error) error {
	return unavailable(fmt.Errorf("nothing was written, because other writers kept getting in first (%w)", cause))
}
