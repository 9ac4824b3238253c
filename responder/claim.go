package responder

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
)

// ErrStale means that a draft is no longer wanted. Its agent must stop, and cause no side effect.
var ErrStale = errors.New("the draft is stale, or its turn is over; stop, and cause no side effect")

// Claim asks whether the turn is still fresh, before a side effect. If it
// returns nil, no new message discards the draft and the turn never runs again
// by itself. After [ErrStale], or any other error, do not cause the side effect.
//
// A turn that was built by hand, in a test, is always fresh.
func (t Turn) Claim(ctx context.Context) error {
	if t.claims == nil {
		return nil
	}
	return t.claims.ask(ctx)
}

// claims carries a running call's claims to its session, which alone writes to the log.
type claims struct {
	asked   chan struct{}
	granted chan struct{} // closed by the session
	over    chan struct{} // closed once the call is no longer wanted
	end     func()
}

func (c *claims) ask(ctx context.Context) error {
	select {
	case c.asked <- struct{}{}:
	default:
	}
	select {
	case <-c.granted:
	case <-c.over:
	case <-ctx.Done():
	}
	switch {
	case closed(c.over):
		return ErrStale
	case closed(c.granted):
		return nil
	default:
		return ctx.Err()
	}
}

// drafts finds the calls that run in this process, for agents that claim from outside it.
type drafts struct {
	mu      sync.Mutex
	running map[string]*claims
}

// draftSeparator ends the worker's id within a draft's, so that any worker can pass a claim on.
const draftSeparator = "~"

func (d *drafts) open(worker string) (id string, c *claims) {
	id = worker + draftSeparator + rand.Text()
	c = &claims{asked: make(chan struct{}, 1), granted: make(chan struct{}), over: make(chan struct{})}
	c.end = sync.OnceFunc(func() {
		close(c.over)
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.running, id)
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.running[id] = c
	return id, c
}

const claimFresh = "fresh"

// answerClaim has a goroutine of its own, since a speculative draft's claim waits for its window.
func (w *worker) answerClaim(ctx context.Context, msg *nats.Msg) {
	w.drafts.mu.Lock()
	c := w.drafts.running[string(msg.Data)]
	w.drafts.mu.Unlock()
	go func() {
		var answer []byte
		if c != nil && c.ask(ctx) == nil {
			answer = []byte(claimFresh)
		}
		_ = msg.Respond(answer) // The agent hears no yes, so it stops.
	}()
}

// Claim is [Turn.Claim] for the call named by [Turn.Draft], on whichever worker
// of the namespace it runs. An agent on NATS that is written in Go can use it.
func Claim(ctx context.Context, conn *nats.Conn, namespace, draft string) error {
	ns, err := names.ParseNamespace(namespace)
	if err != nil {
		return err
	}
	worker, _, _ := strings.Cut(draft, draftSeparator)
	if _, err := names.ParseKey(worker); err != nil {
		return ErrStale
	}
	answer, err := conn.RequestWithContext(ctx, ns.Worker(worker, verbClaim), []byte(draft))
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return ErrStale
	case err != nil:
		return fmt.Errorf("the draft's worker did not answer (%w); cause no side effect unless a claim succeeds", journal.Translate(err))
	case string(answer.Data) != claimFresh:
		return ErrStale
	}
	return nil
}
