package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/turngate/turngate/responder"
)

// overdueGrace lets a call that heeds its deadline report in its own words.
const overdueGrace = 100 * time.Millisecond

// task is a call into a model or a receiver. Those may be the user's code, so
// neither a panic nor an ignored deadline may take a worker down with it.
type task[T any] struct {
	done   <-chan result[T]
	cancel context.CancelFunc
}

type result[T any] struct {
	value T
	err   error
}

func start[T any](ctx context.Context, w *worker, timeout time.Duration, call func(context.Context) (T, error)) *task[T] {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	done := make(chan result[T], 2) // Neither sender may block.
	timedOut := func() error { return fmt.Errorf("no answer in %v: %w", timeout, context.DeadlineExceeded) }
	overdue := time.AfterFunc(timeout+overdueGrace, func() { done <- result[T]{err: timedOut()} })
	go func() {
		growStack()
		res := result[T]{err: responder.Permanent(errors.New("the call ended its goroutine"))}
		defer func() {
			if cause := recover(); cause != nil {
				w.Logger.Error("recovered from a panic", "panic", cause, "stack", string(debug.Stack()))
				res.err = responder.Permanent(fmt.Errorf("panic: %v", cause))
			}
			overdue.Stop()
			cancel()
			done <- res
		}()
		res.value, res.err = call(ctx)
		if errors.Is(res.err, context.DeadlineExceeded) && ctx.Err() != nil {
			res.err = timedOut()
		}
	}()
	return &task[T]{done: done, cancel: cancel}
}

// await returns the call's result, and calls beat at each pulse. Once expired is closed, it cancels the call and returns errDraining.
func (t *task[T]) await(expired <-chan struct{}, pulse <-chan time.Time, beat func()) (value T, err error) {
	for {
		select {
		case res := <-t.done:
			return res.value, res.err
		case <-pulse:
			beat()
		case <-expired:
			t.cancel()
			return value, errDraining
		}
	}
}

// stop cancels the call and returns its result. Once hurry is closed it waits only briefly.
func (t *task[T]) stop(hurry <-chan struct{}) result[T] {
	t.cancel()
	var impatience <-chan time.Time
	for {
		select {
		case res := <-t.done:
			return res
		case <-hurry:
			hurry, impatience = nil, time.After(overdueGrace)
		case <-impatience:
			return result[T]{err: context.Canceled}
		}
	}
}

// growStack gives a new goroutine the 16 KB of stack that a call over HTTP or to NATS needs. Growing
// it later, deep inside that call, moves every frame, which costs about 2% of a worker's CPU.
//
//go:noinline
func growStack() {
	var frame [10 << 10]byte
	runtime.KeepAlive(&frame)
}
