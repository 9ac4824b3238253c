package responder

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// ErrStale means that what a draft was computed from has changed. Its agent must cause no side effect.
var ErrStale = errors.New("the draft is stale, or its turn is over; cause no side effect")

// Claim asks whether the turn is still fresh, before a side effect. If it
// returns nil, no new message discards the draft and the turn never runs again
// by itself. After [ErrStale], or any other error, do not cause the side effect.
// A turn that has had a yes may get a no later, and may then still answer.
//
// A turn that was built by hand, in a test, is always fresh.
func (t Turn) Claim(ctx context.Context) error { return t.ClaimWithNote(ctx, "") }

// ClaimWithNote is [Turn.Claim] with a note of what is about to be done. If the turn
// then ends without a reply, the next one has the note in [Turn.Previous].
func (t Turn) ClaimWithNote(ctx context.Context, note string) error {
	if err := journal.CheckNote(note); err != nil || t.claims == nil {
		return err
	}
	return t.claims.ask(ctx, note)
}

// claims carries a running call's claims to the holder of its lease, which alone writes to the log.
type claims struct {
	asked chan claim
	over  chan struct{} // closed once the call is no longer wanted
	end   func()
}

type claim struct {
	note    string
	verdict chan<- bool
}

func (c *claims) ask(ctx context.Context, note string) error {
	verdict := make(chan bool, 1)
	fresh := false
	select {
	case c.asked <- claim{note: text.Printable(note), verdict: verdict}:
		select {
		case fresh = <-verdict:
		case <-c.over:
		case <-ctx.Done():
		}
	case <-c.over:
	case <-ctx.Done():
	}
	switch {
	case closed(c.over):
		return ErrStale
	case fresh:
		return nil
	}
	return cmp.Or(ctx.Err(), ErrStale)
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
	c = &claims{asked: make(chan claim), over: make(chan struct{})}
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

const (
	claimFresh = "fresh"
	// noteHeader has a claim's note, escaped as in a URL's query so that it stays one line.
	noteHeader = "Turngate-Note"
)

// answerClaim has a goroutine of its own, since a speculative draft's claim waits for its window.
func (w *worker) answerClaim(ctx context.Context, msg *nats.Msg) {
	w.drafts.mu.Lock()
	c := w.drafts.running[string(msg.Data)]
	w.drafts.mu.Unlock()
	go func() {
		var answer []byte
		note, err := url.QueryUnescape(msg.Header.Get(noteHeader))
		if c != nil && err == nil && c.ask(ctx, note) == nil {
			answer = []byte(claimFresh)
		}
		_ = msg.Respond(answer) // The agent hears no yes, so it stops.
	}()
}

// Claim is [Turn.Claim] for the call named by [Turn.Draft], on whichever worker
// of the namespace it runs. An agent on NATS that is written in Go can use it.
func Claim(ctx context.Context, conn *nats.Conn, namespace, draft string) error {
	return ClaimWithNote(ctx, conn, namespace, draft, "")
}

// ClaimWithNote is [Claim] with a note, as for [Turn.ClaimWithNote].
func ClaimWithNote(ctx context.Context, conn *nats.Conn, namespace, draft, note string) error {
	ns, err := names.ParseNamespace(namespace)
	if err = cmp.Or(err, journal.CheckNote(note)); err != nil {
		return err
	}
	worker, _, _ := strings.Cut(draft, draftSeparator)
	if _, err := names.ParseKey(worker); err != nil {
		return ErrStale
	}
	header := nats.Header{noteHeader: {url.QueryEscape(note)}}
	answer, err := conn.RequestMsgWithContext(ctx, &nats.Msg{Subject: ns.Worker(worker, verbClaim), Header: header, Data: []byte(draft)})
	switch {
	case err != nil: // A worker that does not answer may only be reconnecting, so its draft is not known to be stale.
		return fmt.Errorf("the draft's worker did not answer (%w); cause no side effect unless a claim succeeds", stream.Translate(err))
	case string(answer.Data) != claimFresh:
		return ErrStale
	}
	return nil
}
