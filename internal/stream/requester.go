package stream

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/limits"
)

// Requester makes requests on a connection, each of which ends with its context or after [limits.NATSTimeout].
// The nats package would need a new context, timer and channel for each, and a turn makes ten. It is safe for concurrent use.
type Requester struct {
	conn  *nats.Conn
	inbox string
	idle  sync.Pool // of *waiter

	mu      sync.Mutex
	serial  uint64
	waiting map[string]*waiter // by the subject of the answer, which is never used again
}

// waiter is what one request at a time waits on.
type waiter struct {
	answer  chan *nats.Msg
	timeout *time.Timer
}

// NewRequester returns a requester that lasts as long as its connection.
func NewRequester(conn *nats.Conn) (*Requester, error) {
	r := &Requester{conn: conn, inbox: conn.NewInbox() + ".", waiting: map[string]*waiter{}}
	_, err := conn.Subscribe(r.inbox+"*", r.deliver)
	return r, err
}

// Request is [nats.Conn.RequestMsgWithContext] with a deadline.
func (r *Requester) Request(ctx context.Context, msg *nats.Msg) (*nats.Msg, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	inbox, w := r.expect()
	answer, err := r.exchange(ctx, &nats.Msg{Subject: msg.Subject, Reply: inbox, Header: msg.Header, Data: msg.Data}, w)
	w.timeout.Stop()
	if err != nil {
		r.take(inbox) // An answer may still reach the waiter, so that is not used again.
		return nil, err
	}
	r.idle.Put(w)
	if len(answer.Data) == 0 && answer.Header.Get("Status") == "503" {
		return nil, nats.ErrNoResponders
	}
	return answer, nil
}

func (r *Requester) exchange(ctx context.Context, msg *nats.Msg, w *waiter) (*nats.Msg, error) {
	if err := r.conn.PublishMsg(msg); err != nil {
		return nil, err
	}
	select {
	case answer := <-w.answer:
		return answer, nil
	case <-w.timeout.C:
		return nil, context.DeadlineExceeded
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// expect returns a subject for an answer, and its waiter, whose time has begun to run.
func (r *Requester) expect() (inbox string, w *waiter) {
	if w, _ = r.idle.Get().(*waiter); w != nil {
		w.timeout.Reset(limits.NATSTimeout)
	} else {
		w = &waiter{answer: make(chan *nats.Msg, 1), timeout: time.NewTimer(limits.NATSTimeout)}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.serial++
	inbox = r.inbox + strconv.FormatUint(r.serial, 36)
	r.waiting[inbox] = w
	return inbox, w
}

// take removes and returns the waiter of a subject, or nil.
func (r *Requester) take(inbox string) *waiter {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := r.waiting[inbox]
	delete(r.waiting, inbox)
	return w
}

func (r *Requester) deliver(answer *nats.Msg) {
	if w := r.take(answer.Subject); w != nil {
		w.answer <- answer
	}
}
