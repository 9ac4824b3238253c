package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/responder"
)

// claims carries a running call's claims to the holder of its lease, which alone writes to the log.
type claims struct {
	asked chan claim
	over  chan struct{} // closed once the call is no longer wanted
	end   func()
}

type claim struct {
	note  string
	fresh chan<- bool
}

// Claim implements [responder.Call].
func (c *claims) Claim(ctx context.Context, note string) error {
	answer := make(chan bool, 1)
	fresh := false
	select {
	case c.asked <- claim{note: text.Printable(note), fresh: answer}:
		select {
		case fresh = <-answer:
		case <-c.over:
		case <-ctx.Done():
		}
	case <-c.over:
	case <-ctx.Done():
	}
	switch {
	case closed(c.over):
		return responder.ErrStale
	case fresh:
		return nil
	}
	return cmp.Or(ctx.Err(), responder.ErrStale)
}

// draft is the worker's side of a running call. It implements [responder.Call].
type draft struct {
	*claims
	*preview
}

// drafts finds the calls that run in this process, for what NATS brings to them.
type drafts struct {
	mu      sync.Mutex
	running map[string]draft
}

// draftSeparator ends the worker's id within a draft's, so that any worker can pass a claim on.
const draftSeparator = "~"

func (d *drafts) open(worker string, shown *preview) (id string, c *claims) {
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
	d.running[id] = draft{c, shown}
	return id, c
}

func (d *drafts) find(id string) (draft, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	found, runs := d.running[id]
	return found, runs
}

const (
	claimFresh = "fresh"
	// noteHeader has a claim's note, escaped as in a URL's query so that it stays one line.
	noteHeader = "Turngate-Note"
)

// answerClaim has a goroutine of its own, since a speculative draft's claim waits for its window.
func (w *worker) answerClaim(ctx context.Context, msg *nats.Msg) {
	c, runs := w.drafts.find(string(msg.Data))
	go func() {
		var answer []byte
		note, err := url.QueryUnescape(msg.Header.Get(noteHeader))
		if runs && err == nil && c.Claim(ctx, note) == nil {
			answer = []byte(claimFresh)
		}
		_ = msg.Respond(answer) // The agent hears no yes, so it stops.
	}()
}

// Claim is [responder.Turn.ClaimWithNote] for the call that draft names, on whichever worker of the namespace it runs.
func Claim(ctx context.Context, conn *nats.Conn, ns names.Namespace, draft, note string) error {
	worker, _, _ := strings.Cut(draft, draftSeparator)
	if _, err := names.ParseKey(worker); err != nil {
		return responder.ErrStale
	}
	header := nats.Header{noteHeader: {url.QueryEscape(note)}}
	answer, err := conn.RequestMsgWithContext(ctx, &nats.Msg{Subject: ns.Worker(worker, verbClaim), Header: header, Data: []byte(draft)})
	switch {
	case err != nil: // A worker that does not answer may only be reconnecting, so its draft is not known to be stale.
		return fmt.Errorf("the draft's worker did not answer (%w); cause no side effect unless a claim succeeds", stream.Translate(err))
	case string(answer.Data) != claimFresh:
		return responder.ErrStale
	}
	return nil
}
