package store

import (
	"context"
	"sync"
)

// shift lets repairs stop a worker's turns.
type shift struct {
	mu      sync.Mutex
	stop    func()        // ends the run that is under way and waits for it; nil before the first
	resumed chan struct{} // nil unless it is suspended
}

// Work calls run until ctx ends or run fails. For a repair it ends run's context, and calls run again afterwards.
func (s *Store) Work(ctx context.Context, run func(context.Context) error) error {
	for ctx.Err() == nil {
		running, finish, resumed := s.shift.begin(ctx)
		if resumed != nil {
			select {
			case <-resumed:
			case <-ctx.Done():
			}
			continue
		}
		err := run(running)
		finish()
		if err != nil {
			return err
		}
	}
	return nil
}

// begin returns the context of a run and the function to call after it, or else a channel to wait on.
func (sh *shift) begin(ctx context.Context) (running context.Context, finish func(), resumed <-chan struct{}) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if sh.resumed != nil {
		return nil, nil, sh.resumed
	}
	running, cancel := context.WithCancel(ctx)
	finished := make(chan struct{})
	sh.stop = func() {
		cancel()
		<-finished
	}
	return running, func() {
		cancel()
		close(finished)
	}, nil
}

// suspend returns once no run is under way. None begins until resume.
func (sh *shift) suspend() {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if sh.resumed == nil {
		sh.resumed = make(chan struct{})
	}
	if sh.stop != nil {
		sh.stop()
	}
}

func (sh *shift) resume() {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if sh.resumed != nil {
		close(sh.resumed)
		sh.resumed = nil
	}
}
