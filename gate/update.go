package gate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
)

// resends is how often a computed write is sent again when its result is unknown.
const resends = 3

var (
	updateBackoff = backoff.Curve{First: 20 * time.Millisecond, Longest: 2 * time.Second}
	// resendBackoff lets the resends outlast the election of a leader.
	resendBackoff = backoff.Curve{First: 2 * time.Second, Longest: 2 * time.Second}
)

// Draft is what [Gate.Update] should write.
type Draft struct {
	Content []byte
	// Agent and Tokens go into the audit trail, also if the draft is refused.
	Agent  string
	Tokens *int
	// Merge tries a three-way merge before computing again.
	Merge bool
}

// Update reads a document, computes its next content and writes that. On a
// conflict it backs off and computes again from the new content, up to 10 times
// in all. A document that does not exist comes with Version 0, and is created.
// An error from compute is returned as it is, and nothing is written.
func (g *Gate) Update(ctx context.Context, path string, compute func(ctx context.Context, current Document) (Draft, error)) (Result, error) {
	return untilCommitted(ctx, func() (submit[Result], error) {
		current, err := g.Get(ctx, path)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		current.Path = path
		draft, err := compute(ctx, current)
		options := Options{Base: current.Version, Merge: draft.Merge, Agent: draft.Agent, Tokens: draft.Tokens, IdempotencyKey: rand.Text()}
		write := g.Put
		if current.Version == 0 {
			write = g.Create
		}
		return func() (Result, error) { return write(ctx, path, draft.Content, options) }, err
	})
}

// submit writes what was computed. It has one idempotency key, so it may be called again after a lost answer.
type submit[T any] func() (T, error)

// untilCommitted computes and submits, and after a conflict does both again.
func untilCommitted[T any](ctx context.Context, compute func() (submit[T], error)) (none T, _ error) {
	var conflict error
	for attempt := range updateBackoff.Tries(ctx) {
		send, err := compute()
		if err != nil {
			return none, err
		}
		result, err := send.untilAnswered(ctx)
		if !errors.Is(err, ErrConflict) {
			return result, err
		}
		if attempt == limits.UpdateAttempts {
			return none, fmt.Errorf("gave up after %d conflicts; a reservation would let this write through: %w", attempt, err)
		}
		conflict = err
	}
	return none, errors.Join(ctx.Err(), conflict)
}

// untilAnswered submits, and does so again a few times while the result is unknown.
func (send submit[T]) untilAnswered(ctx context.Context) (result T, err error) {
	for sent := range resendBackoff.Tries(ctx) {
		result, err = send()
		if !errors.Is(err, ErrUnavailable) || sent > resends {
			break
		}
	}
	return result, err
}
