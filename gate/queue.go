package gate

import (
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/limits"
)

// waiterGrace is how long the first waiter has to take a free
// reservation. After that it is skipped, so waiters need no heartbeat.
const waiterGrace = 3 * time.Second

// queue is a document's reservations. Its methods are pure. Call [queue.at] before the others.
type queue struct {
	Holder ticket `json:"holder,omitzero"`
	// Until is when the reservation expires or, with no holder, when the first waiter's grace began.
	Until   time.Time `json:"until,omitzero"`
	Waiting []ticket  `json:"waiting,omitempty"`
}

type ticket struct {
	ID    string `json:"id"` // a digest of the token, so that reading the stream gives nobody a token
	Agent string `json:"agent,omitempty"`
}

func ticketID(token string) string { return digest("reservation", token) }

// at drops whoever has run out of time.
func (q queue) at(now time.Time) queue {
	if q.Holder.ID != "" && now.Before(q.Until) {
		return q
	}
	q.Holder = ticket{}
	for len(q.Waiting) > 0 && !now.Before(q.Until.Add(waiterGrace)) {
		q.Waiting, q.Until = q.Waiting[1:], q.Until.Add(waiterGrace)
	}
	if len(q.Waiting) == 0 {
		return queue{}
	}
	return q
}

func (q queue) free() bool { return q.Holder.ID == "" && len(q.Waiting) == 0 }

func (q queue) place(id string) int {
	return slices.IndexFunc(q.Waiting, func(t ticket) bool { return t.ID == id })
}

// advance makes t the holder if it is next, or else a waiter. It reports whether the queue changed.
func (q queue) advance(t ticket, until time.Time) (queue, bool) {
	switch place := q.place(t.ID); {
	case q.free():
		return queue{Holder: t, Until: until}, true
	case q.Holder.ID == "" && place == 0:
		return queue{Holder: t, Until: until, Waiting: q.Waiting[1:]}, true
	case q.Holder.ID == t.ID, place >= 0, len(q.Waiting) >= limits.Waiters:
		return q, false
	}
	q.Waiting = append(slices.Clip(q.Waiting), t)
	return q, true
}

// without takes a holder or a waiter out.
func (q queue) without(id string, now time.Time) queue {
	place := q.place(id)
	if q.Holder.ID == id || q.Holder.ID == "" && place == 0 {
		q.Holder, q.Until = ticket{}, now
	}
	if place >= 0 {
		q.Waiting = slices.Delete(slices.Clone(q.Waiting), place, place+1)
	}
	return q.at(now)
}

// pass admits a write if the document is free, or if the token holds it. It releases that reservation.
func (q queue) pass(path, token string, now time.Time) (queue, error) {
	switch {
	case token != "" && q.Holder.ID == ticketID(token):
		return q.without(q.Holder.ID, now), nil
	case token != "":
		return q, &Refusal{
			Path: path, Reason: ReservationLost, Holder: q.Holder.Agent,
			Cause: "your reservation has expired, or was used or released",
			Next:  "Reserve the document again, and read it before you write. Renew a reservation before it expires.",
		}
	case !q.free():
		return q, q.refusal(path)
	}
	return q, nil
}

func (q queue) refusal(path string) *Refusal {
	r := &Refusal{
		Path: path, Reason: Reserved, Cause: fmt.Sprintf("%d agents are queueing for it", len(q.Waiting)),
		Next: "Reserve the document to wait your turn, and read it before you write.",
	}
	if q.Holder.ID != "" {
		r.Holder, r.Until = q.Holder.Agent, q.Until
		r.Cause = fmt.Sprintf("it is reserved%s until %s, with %d waiting", by(r.Holder), q.Until.Format(time.RFC3339), len(q.Waiting))
	}
	return r
}
