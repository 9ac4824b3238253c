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

// resends is how often Update sends a write again when its result is unknown.
const resends = 3

var updateBackoff = backoff.Curve{First: 20 * time.Millisecond, Longest: 2 * time.Second}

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
	for attempt := 1; ; attempt++ {
		current, err := g.Get(ctx, path)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return Result{}, err
		}
		current.Path = path
		draft, err := compute(ctx, current)
		if err != nil {
			return Result{}, err
		}
		result, err := g.submit(ctx, current.Entry, draft)
		if !errors.Is(err, ErrConflict) {
			return result, err
		}
		if attempt == limits.UpdateAttempts {
			return Result{}, fmt.Errorf("gave up after %d conflicts; a reservation would let this write through: %w", attempt, err)
		}
		if stopped := updateBackoff.Sleep(ctx, attempt); stopped != nil {
			return Result{}, errors.Join(stopped, err)
		}
	}
}

// submit writes a draft. It resends under one idempotency key, so a lost answer is harmless.
func (g *Gate) submit(ctx context.Context, current Entry, draft Draft) (Result, error) {
	options := Options{Base: current.Version, Merge: draft.Merge, Agent: draft.Agent, Tokens: draft.Tokens, IdempotencyKey: rand.Text()}
	send := g.Put
	if current.Version == 0 {
		send = g.Create
	}
	for sent := 1; ; sent++ {
		result, err := send(ctx, current.Path, draft.Content, options)
		if !errors.Is(err, ErrUnavailable) || sent > resends || updateBackoff.Sleep(ctx, limits.UpdateAttempts) != nil {
			return result, err
		}
	}
}
