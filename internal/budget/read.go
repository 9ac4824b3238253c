package budget

import (
	"context"
	"fmt"
	"time"

	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/limits"
)

type bulkKey struct{}

// InBulk marks reads that are many or large. They leave room for the others, and wait for as long as ctx lasts.
func InBulk(ctx context.Context) context.Context { return context.WithValue(ctx, bulkKey{}, true) }

var errCrowded = fmt.Errorf("too many reads from NATS are under way (%w)", context.DeadlineExceeded)

// Read waits until one more answer from NATS may be on its way. NATS drops a connection that has too much
// to take, and all bots share that. No answer's size is known beforehand, so each counts as the largest.
//
// Make the request under the context that Read returns, and release the ticket before any other wait.
func (s *Share) Read(ctx context.Context) (context.Context, fair.Ticket, error) {
	if s == nil {
		return ctx, fair.Ticket{}, nil
	}
	pool, request := s.budget.pools[reads], fair.Request{Owner: s.bot, Size: limits.NATSPayload}
	if ctx.Value(bulkKey{}) != nil {
		if err := ctx.Err(); err != nil {
			return ctx, fair.Ticket{}, err
		}
		request.Class = fair.Background
		ticket, err := pool.Acquire(ctx, request)
		// The answer to a cancelled request comes all the same, so the ticket must be held until it has.
		return context.WithoutCancel(ctx), ticket, err
	}
	ticket := pool.Join(request)
	err := awaitBriefly(ctx, ticket)
	if err != nil {
		ticket.Release()
	}
	return ctx, ticket, err
}

func awaitBriefly(ctx context.Context, ticket fair.Ticket) error {
	select {
	case <-ticket.Ready():
		return nil // Nearly every read is spared a timer.
	default:
	}
	select {
	case <-ticket.Ready():
		return nil
	case <-time.After(limits.NATSTimeout):
		return errCrowded
	case <-ctx.Done():
		return ctx.Err()
	}
}
