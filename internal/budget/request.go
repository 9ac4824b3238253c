package budget

import (
	"context"
	"errors"
	"sync"

	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/limits"
)

// ErrSpent is what [Share.HoldDocuments] returns in place of waiting, under [WithoutWaiting].
var ErrSpent = errors.New("the memory for them is in use")

type (
	requestKey   struct{}
	impatientKey struct{}
)

// WithoutWaiting is for code that holds something which it should give up before it waits, such as a lock.
func WithoutWaiting(ctx context.Context) context.Context {
	return context.WithValue(ctx, impatientKey{}, true)
}

type request struct {
	mu     sync.Mutex
	ticket fair.Ticket
	ended  bool
}

// Request marks the context of one request. Call end once its answer has been sent. The code
// that finds out that a request is large is far below the server, which alone knows when that is.
func Request(ctx context.Context) (_ context.Context, end func()) {
	r := &request{}
	return context.WithValue(ctx, requestKey{}, r), func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ticket.Release()
		r.ended = true
	}
}

// HoldDocuments waits until a [Request] may have large documents in memory, up to its end. It takes the most that one
// request reads, and only once, since requests that each waited for a little more would deadlock. Outside
// a request it does nothing, since a program that calls the library decides for itself how much it holds.
func (s *Share) HoldDocuments(ctx context.Context) (err error) {
	r, inRequest := ctx.Value(requestKey{}).(*request)
	if !inRequest {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ticket != (fair.Ticket{}) || r.ended {
		return nil
	}
	if ctx.Value(impatientKey{}) == nil {
		r.ticket, err = s.Take(ctx, documents, limits.Commit)
		return err
	}
	ticket, granted := s.TryTake(documents, limits.Commit)
	if !granted {
		return ErrSpent
	}
	r.ticket = ticket
	return nil
}
