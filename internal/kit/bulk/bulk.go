// Package bulk lets only a few requests at a time have something large in memory.
//
// The code that finds out that a request is large is far below the code that knows when its answer
// has been sent. So a server calls [Request], and the place that [Places.Take] takes is held until then.
package bulk

import (
	"context"
	"errors"
	"sync"
)

// Places is a number of places that requests wait for in turn.
type Places chan struct{}

// NewPlaces returns n free places.
func NewPlaces(n int) Places { return make(Places, n) }

// ErrNoPlace is what [Places.Take] returns in place of waiting, under [WithoutWaiting].
var ErrNoPlace = errors.New("no place is free")

type (
	requestKey   struct{}
	impatientKey struct{}
)

// WithoutWaiting is for code that holds a lock which the holders of the places may need.
func WithoutWaiting(ctx context.Context) context.Context {
	return context.WithValue(ctx, impatientKey{}, true)
}

type request struct {
	mu    sync.Mutex
	held  Places
	ended bool
}

// Request marks the context of one request. Call end once its answer has been sent.
func Request(ctx context.Context) (_ context.Context, end func()) {
	r := &request{}
	return context.WithValue(ctx, requestKey{}, r), func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.held != nil {
			<-r.held
		}
		r.held, r.ended = nil, true
	}
}

// Take waits for a place, unless the request has one already. Outside
// a request it does nothing, since a program that calls the library decides for itself how much it holds.
func (p Places) Take(ctx context.Context) error {
	r, inRequest := ctx.Value(requestKey{}).(*request)
	if !inRequest {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held != nil || r.ended {
		return nil
	}
	err := p.acquire(ctx)
	if err == nil {
		r.held = p
	}
	return err
}

func (p Places) acquire(ctx context.Context) error {
	if ctx.Value(impatientKey{}) != nil {
		select {
		case p <- struct{}{}:
			return nil
		default:
			return ErrNoPlace
		}
	}
	select {
	case p <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
