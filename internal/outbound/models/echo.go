package models

import (
	"context"
	"time"

	"github.com/turngate/turngate/responder"
)

// Echo stands in for a model: after Delay it answers with the pending text.
type Echo struct{ Delay time.Duration }

// Answer implements [responder.Model].
func (e Echo) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	select {
	case <-time.After(e.Delay):
		return responder.Answer{Text: turn.Text()}, nil
	case <-ctx.Done():
		return responder.Answer{}, ctx.Err()
	}
}
