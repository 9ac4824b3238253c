package gate

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/names"
)

// pollEvery is how often a watch reads the queue unprompted. An announcement can be lost.
// It leaves most of waiterGrace to take a turn that is found this way.
const pollEvery = time.Second

// watches has a watch for each document that this gate's callers wait for.
type watches struct {
	mu   sync.Mutex // also guards the waiters of each watch
	open map[names.Path]*watch
}

// watch reads one document's queue on behalf of all who wait for it here, and wakes only those
// who have something to do. While agents wait, the last entry is a change of the queue and has no
// body, so a read costs the same whatever the document's size. Only the holder of a task can write a version meanwhile.
type watch struct {
	waiters map[string]chan<- error // by ticket
	prompt  chan struct{}           // asks for a read now
	stop    func()                  // returns once the watch has ended
}

// announce says whose turn has come, if anyone's has. It has a subject of its own,
// because a subscriber to the document's would receive the body of every version.
func (g *Gate) announce(at names.Path, q queue) {
	if next := q.next(); next != "" {
		_ = g.archive.js.Conn().Publish(g.archive.namespace.Handover(at), []byte(next)) // A poll makes up for a loss.
	}
}

// await returns nil when a ticket's turn has come, or when it is no longer in the queue.
func (g *Gate) await(ctx context.Context, at names.Path, id string) error {
	woken := make(chan error, 1)
	if err := g.addWaiter(at, id, woken); err != nil {
		return err
	}
	defer g.watches.removeWaiter(at, id)
	select {
	case err := <-woken:
		return err
	case <-ctx.Done():
		return errGaveUp
	}
}

func (g *Gate) addWaiter(at names.Path, id string, woken chan<- error) (err error) {
	g.watches.mu.Lock()
	defer g.watches.mu.Unlock()
	w := g.watches.open[at]
	if w == nil {
		if w, err = g.startWatch(at); err != nil {
			return err
		}
		g.watches.open[at] = w
	}
	w.waiters[id] = woken
	offer(w.prompt, struct{}{}) // Its turn may have been announced already.
	return nil
}

// removeWaiter ends the watch with its last waiter.
func (ws *watches) removeWaiter(at names.Path, id string) {
	ws.mu.Lock()
	w := ws.open[at]
	delete(w.waiters, id)
	last := len(w.waiters) == 0
	if last {
		delete(ws.open, at)
	}
	ws.mu.Unlock()
	if last {
		w.stop()
	}
}

func (ws *watches) waitersOf(w *watch) map[string]chan<- error {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return maps.Clone(w.waiters)
}

func (g *Gate) startWatch(at names.Path) (*watch, error) {
	w := &watch{waiters: map[string]chan<- error{}, prompt: make(chan struct{}, 1)}
	sub, err := g.archive.js.Conn().Subscribe(g.archive.namespace.Handover(at), func(msg *nats.Msg) {
		if g.watches.waitersOf(w)[string(msg.Data)] != nil {
			offer(w.prompt, struct{}{})
		}
	})
	if err != nil {
		return nil, unavailable(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { g.runWatch(ctx, at, w) })
	w.stop = func() {
		_ = sub.Unsubscribe() // It fails only if the connection has gone first.
		cancel()
		running.Wait()
	}
	return w, nil
}

func (g *Gate) runWatch(ctx context.Context, at names.Path, w *watch) {
	for pause := pollEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-w.prompt:
		case <-time.After(pause):
		}
		pause = g.poll(ctx, at, g.watches.waitersOf(w))
	}
}

// poll reads the queue once, wakes the waiters that must act, and answers a
// roll call for the rest. It returns how long the next poll can wait.
func (g *Gate) poll(ctx context.Context, at names.Path, waiters map[string]chan<- error) time.Duration {
	head, err := g.readHead(ctx, at)
	now := g.now()
	q := head.Queue.at(now)
	for id, woken := range waiters {
		if err != nil || !q.keepsWaiting(id) {
			offer(woken, err)
		}
	}
	ids := slices.Collect(maps.Keys(waiters))
	if _, due := q.confirm(ids, now); due {
		// If this fails, the next poll tries again, or finds them dropped and they join again.
		_, _ = g.changeQueue(ctx, at, func(q queue, now time.Time) (queue, bool) { return q.confirm(ids, now) })
	}
	return min(pollEvery, q.nextDeadline(now).Sub(g.now()))
}

// offer sends a value unless one is waiting to be received already.
func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}
