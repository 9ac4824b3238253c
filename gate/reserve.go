package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

const defaultTTL = 5 * time.Minute

var (
	queueBackoff = backoff.Curve{First: 2 * time.Millisecond, Longest: 400 * time.Millisecond}

	errUnchanged = errors.New("the queue needs no change")
)

// Reservation is a hold on a document. Until it expires, only a write with its token lands.
type Reservation struct {
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
}

// Reserve waits until the agent holds the document, which need not exist. Agents are
// served in the order that they asked. A ttl of 0 is five minutes. If ctx ends first,
// the agent leaves the queue, and the error is a [*Refusal] that says who is in the way.
func (g *Gate) Reserve(ctx context.Context, path, agent string, ttl time.Duration) (Reservation, error) {
	at, err := locate(path)
	if err = cmp.Or(err, validateAgent(agent), validateTTL(ttl)); err != nil {
		return Reservation{}, err
	}
	// A publish is seen before it is stored, so it is only a hint to poll again.
	published := make(chan struct{}, 1)
	sub, err := g.archive.js.Conn().Subscribe(g.archive.namespace.Document(at), func(*nats.Msg) {
		select {
		case published <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return Reservation{}, unavailable(err)
	}
	defer func() { _ = sub.Unsubscribe() }()

	token := rand.Text()
	me := ticket{ID: ticketID(token), Agent: agent}
	expires, err := g.queueUp(ctx, path, at, me, cmp.Or(ttl, defaultTTL), published)
	if err != nil {
		_ = g.leave(context.WithoutCancel(ctx), at, me.ID) // If this fails, the waiter is skipped later.
		return Reservation{}, err
	}
	return Reservation{Token: token, Expires: expires}, nil
}

func (g *Gate) queueUp(ctx context.Context, path string, at names.Path, me ticket, ttl time.Duration, published <-chan struct{}) (time.Time, error) {
	for polls := 1; ; polls++ {
		// A poll is never cancelled, so even a caller who will not wait gets one.
		q, err := g.changeQueue(context.WithoutCancel(ctx), at, func(q queue, now time.Time) (queue, error) {
			if next, changed := q.advance(me, now.Add(ttl)); changed {
				return next, nil
			}
			return q, errUnchanged
		})
		switch {
		case err != nil:
			return time.Time{}, err
		case q.Holder.ID == me.ID && !errors.Is(ctx.Err(), context.Canceled):
			return q.Until, nil
		case q.place(me.ID) < 0 && ctx.Err() == nil:
			return time.Time{}, q.refusal(path) // The queue is full.
		}
		select {
		case <-time.After(queueBackoff.Delay(polls)):
		case <-published:
			polls = 0
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return time.Time{}, fmt.Errorf("%w (%w)", q.without(me.ID, g.now()).refusal(path), ctx.Err())
		}
	}
}

// Renew makes a reservation that has not expired last for ttl from now.
func (g *Gate) Renew(ctx context.Context, path, token string, ttl time.Duration) (Reservation, error) {
	at, err := locate(path)
	if err = cmp.Or(err, validateToken(token), validateTTL(ttl)); err != nil {
		return Reservation{}, err
	}
	q, err := g.changeQueue(ctx, at, func(q queue, now time.Time) (queue, error) {
		_, err := q.pass(path, token, now)
		q.Until = now.Add(cmp.Or(ttl, defaultTTL))
		return q, err
	})
	if err != nil {
		return Reservation{}, err
	}
	return Reservation{Token: token, Expires: q.Until}, nil
}

// Release gives a reservation up. One that has already ended is no error.
func (g *Gate) Release(ctx context.Context, path, token string) error {
	at, err := locate(path)
	if err = cmp.Or(err, validateToken(token)); err != nil {
		return err
	}
	return g.leave(ctx, at, ticketID(token))
}

func (g *Gate) leave(ctx context.Context, at names.Path, id string) error {
	_, err := g.changeQueue(ctx, at, func(q queue, now time.Time) (queue, error) {
		if q.Holder.ID != id && q.place(id) < 0 {
			return q, errUnchanged
		}
		return q.without(id, now), nil
	})
	return err
}

// changeQueue commits a change to the queue, and returns the result.
func (g *Gate) changeQueue(ctx context.Context, at names.Path, change func(queue, time.Time) (queue, error)) (q queue, err error) {
	_, err = g.commit(ctx, at, "", func(head record) (_ record, err error) {
		now := g.now()
		q, err = change(head.Queue.at(now), now)
		head.Queue, head.Request = q, ""
		return head, err
	})
	if errors.Is(err, errUnchanged) {
		err = nil
	}
	return q, err
}

func validateTTL(ttl time.Duration) error {
	if ttl < 0 || ttl > limits.ReservationTTL {
		return invalid(fmt.Errorf("the ttl is %v; ask for up to %v, and renew", ttl, limits.ReservationTTL))
	}
	return nil
}

func validateToken(token string) error {
	if token == "" {
		return invalid(errors.New("the reservation's token is missing; send the one that you were given"))
	}
	return nil
}
