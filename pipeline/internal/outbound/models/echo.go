package models

import (
	"context"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/responder"
)

// Echo stands in for a model: after Delay it answers with the pending text.
type Echo struct{ Delay time.Duration }

// Answer implements [responder.Model].
func (e Echo) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	if !backoff.Wait(ctx, e.Delay) {
		return responder.Answer{}, ctx.Err()
	}
	return responder.Answer{Text: turn.Text()}, nil
}
