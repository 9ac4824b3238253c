package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

const defaultTTL = 5 * time.Minute

var (
	errUnchanged = errors.New("the queue needs no change")
	errGaveUp    = errors.New("the caller no longer waits")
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
	doc, err := g.locate(context.WithoutCancel(ctx), path)
	if err = cmp.Or(err, validateAgent(agent), validateTTL(ttl)); err != nil {
		return Reservation{}, err
	}
	token := rand.Text()
	me := ticket{ID: ticketID(token), Agent: agent}
	expires, err := g.queueUp(ctx, path, doc.at, me, cmp.Or(ttl, defaultTTL))
	if err == nil {
		return Reservation{Token: token, Expires: expires}, nil
	}
	rest, _ := g.leave(context.WithoutCancel(ctx), doc.at, me.ID) // If this fails, the waiter is dropped later.
	if errors.Is(err, errGaveUp) {
		err = fmt.Errorf("%w (%w)", rest.refusal(path), ctx.Err())
	}
	return Reservation{}, err
}

// queueUp returns when the reservation expires, once the ticket holds it.
func (g *Gate) queueUp(ctx context.Context, path string, at names.Path, me ticket, ttl time.Duration) (time.Time, error) {
	for {
		// This is never cancelled, so even a caller who will not wait gets one try.
		q, err := g.changeQueue(context.WithoutCancel(ctx), at, func(q queue, now time.Time) (queue, bool) {
			return q.advance(me, now.Add(ttl))
		})
		switch {
		case err != nil:
			return time.Time{}, err
		case q.Holder.ID == me.ID && !errors.Is(ctx.Err(), context.Canceled):
			return q.Until, nil
		case ctx.Err() != nil:
			return time.Time{}, errGaveUp
		case q.place(me.ID) < 0:
			return time.Time{}, q.refusal(path) // The queue is full.
		}
		if err := g.await(ctx, at, me.ID); err != nil {
			return time.Time{}, err
		}
	}
}

// Renew makes a reservation that has not expired last for ttl from now.
func (g *Gate) Renew(ctx context.Context, path, token string, ttl time.Duration) (Reservation, error) {
	doc, err := g.locate(ctx, path)
	if err = cmp.Or(err, validateToken(token), validateTTL(ttl)); err != nil {
		return Reservation{}, err
	}
	var lost *Refusal
	q, err := g.changeQueue(ctx, doc.at, func(q queue, now time.Time) (queue, bool) {
		_, lost = q.pass(path, token, now)
		q.Until = now.Add(cmp.Or(ttl, defaultTTL))
		return q, lost == nil
	})
	if err != nil {
		return Reservation{}, err
	}
	if lost != nil {
		return Reservation{}, lost
	}
	return Reservation{Token: token, Expires: q.Until}, nil
}

// Release gives a reservation up. One that has already ended is no error.
func (g *Gate) Release(ctx context.Context, path, token string) error {
	doc, err := g.locate(ctx, path)
	if err = cmp.Or(err, validateToken(token)); err != nil {
		return err
	}
	_, err = g.leave(ctx, doc.at, ticketID(token))
	return err
}

// leave takes a holder or a waiter out, and returns the rest of the queue.
func (g *Gate) leave(ctx context.Context, at names.Path, id string) (queue, error) {
	return g.changeQueue(ctx, at, func(q queue, now time.Time) (queue, bool) {
		return q.without(id, now), q.Holder.ID == id || q.place(id) >= 0
	})
}

// changeQueue stores what change makes of the queue, if it reports a change, and returns that queue.
func (g *Gate) changeQueue(ctx context.Context, at names.Path, change func(queue, time.Time) (queue, bool)) (q queue, err error) {
	_, err = g.swapOne(ctx, at, func(head record) (record, error) {
		now := g.now()
		var changed bool
		if q, changed = change(head.Queue.at(now), now); !changed {
			return record{}, errUnchanged
		}
		head.Queue = q
		head.Request = ""
		return head, nil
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
