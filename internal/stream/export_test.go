package stream

import (
	"context"

	"github.com/nats-io/nats.go"
)

// SendTogether sends writes as one round, and returns the error of each.
func (b *Batcher) SendTogether(ctx context.Context, stream string, msgs []*nats.Msg) []error {
	errs := make([]error, len(msgs))
	round := make([]*queued, len(msgs))
	for i, msg := range msgs {
		round[i] = &queued{ctx: ctx, msg: msg, finish: func(result published) { errs[i] = Translate(result.err) }}
	}
	b.groupOf(lane{stream: stream}).sendRounds(round)
	return errs
}
