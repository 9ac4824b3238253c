package store

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// rest lets a store with no work stop its surveys. What it knows is then out of date,
// so whatever would rely on that ends the rest, and waits for a survey first.
type rest struct {
	stirred chan struct{} // has a signal once a rest should end

	mu    sync.Mutex
	used  bool          // since the latest survey began
	ended chan struct{} // nil unless the store rests
}

// begin starts a rest, unless the store has been used.
func (r *rest) begin() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.used {
		return false
	}
	r.ended = make(chan struct{})
	select {
	case <-r.stirred:
	default:
	}
	return true
}

func (r *rest) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended != nil {
		close(r.ended)
		r.ended = nil
	}
}

// current returns a channel that closes when the rest ends, or nil if there is none.
func (r *rest) current() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ended
}

// use is like current, but also asks for the rest to end.
func (r *rest) use() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.used = true
	if r.ended != nil {
		select {
		case r.stirred <- struct{}{}:
		default:
		}
	}
	return r.ended
}

func (r *rest) forgetUse() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.used = false
}

// Stir says that the namespace has work or trouble, so that a store at rest surveys it now.
func (s *Store) Stir() { s.rest.use() }

// Resting returns a channel that closes when the store next surveys, or nil if it is not at rest.
// While it rests no worker of the namespace has a turn, so a job that looks for their results need not look.
func (s *Store) Resting() <-chan struct{} { return s.rest.current() }

// awaken ends a rest, and reports whether the survey that does so came in time.
func (s *Store) awaken() bool {
	ended := s.rest.use()
	if ended == nil {
		return true
	}
	if !s.js.Conn().IsConnected() {
		return false
	}
	select {
	case <-ended:
		return true
	case <-time.After(limits.NATSTimeout):
		return false
	}
}

// mayRest reports whether all is well and nothing is going on. A store that is alone is the process's watch, and never rests.
func (s *Store) mayRest(e *ears) bool {
	return s.watch.namespaces() > 1 && e.open() && !s.findings().busy && s.Ready() == nil
}

// awaitSurvey returns when the next survey is due, or when something calls for one.
func (s *Store) awaitSurvey(ctx context.Context, wait time.Duration, changes <-chan nats.Status, e *ears) {
	due := time.After(wait)
	var stirred <-chan struct{}
	for {
		select {
		case <-due:
			if stirred == nil && s.mayRest(e) && s.rest.begin() {
				due, stirred = s.watch.turns.C, s.rest.stirred
				continue
			}
		case <-stirred:
		case <-changes:
		case <-s.losses.Fence.Breached():
		case <-ctx.Done():
		}
		return
	}
}

// busySubject is where a namespace's stores tell each other that it has work, which may have gone to only one of them.
func (s *Store) busySubject() string { return s.config.Namespace.Worker("stores", "busy") }

// ears hear of work that does not pass through this store: another worker's, and documents that a program writes straight to NATS.
type ears struct {
	store         *Store
	busy, written *nats.Subscription
}

// listen subscribes, if the store may come to rest. Each subscription takes one message and then lapses, so a busy namespace sends few.
func (e *ears) listen() {
	if e.store.watch.namespaces() == 1 {
		return
	}
	e.busy = e.renew(e.busy, e.store.busySubject())
	e.written = e.renew(e.written, e.store.config.Namespace.Document(names.AllPaths))
}

// renew returns nil if it could not subscribe.
func (e *ears) renew(sub *nats.Subscription, subject string) *nats.Subscription {
	if sub.IsValid() {
		return sub
	}
	sub, err := e.store.js.Conn().Subscribe(subject, func(*nats.Msg) { e.store.Stir() })
	if err != nil {
		return nil
	}
	_ = sub.AutoUnsubscribe(1) // If it fails, the store only hears more than it needs.
	return sub
}

// open reports whether neither has lapsed.
func (e *ears) open() bool { return e.busy.IsValid() && e.written.IsValid() }

func (e *ears) close() { _, _ = e.busy.Unsubscribe(), e.written.Unsubscribe() }
