package gate

import (
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/limits"
)

const (
	// waiterGrace is how long the first waiter has to take a free reservation. After that it is
	// dropped, together with all who have not answered the roll call.
	waiterGrace = 3 * time.Second
	// rollCallAfter is when, within that time, the other waiters confirm that they are
	// still there. Until a first waiter is that late, nobody writes anything to stay in the queue.
	rollCallAfter = time.Second
)

// queue is a document's reservations. Its methods are pure. Call [queue.at] before the others.
type queue struct {
	Holder ticket `json:"holder,omitzero"`
	// Until is when the reservation expires or, with no holder, when the first waiter's grace began.
	Until   time.Time `json:"until,omitzero"`
	Waiting []ticket  `json:"waiting,omitempty"`
	// Takes counts how often the document has been taken as a task. It outlasts the holds.
	Takes int `json:"takes,omitempty"`
}

type ticket struct {
	ID    string `json:"id"` // a digest of the token, so that reading the stream gives nobody a token
	Agent string `json:"agent,omitempty"`
	// Confirmed says that a waiter has answered the current roll call.
	Confirmed bool `json:"confirmed,omitempty"`
	// Task says that the holder took the document, so its writes do not end the hold.
	Task bool `json:"task,omitempty"`
}

func ticketID(token string) string { return digest("reservation", token) }

// at drops whoever has run out of time.
func (q queue) at(now time.Time) queue {
	if q.Holder.ID != "" && now.Before(q.Until) {
		return q
	}
	q.Holder = ticket{}
	for len(q.Waiting) > 0 && !now.Before(q.Until.Add(waiterGrace)) {
		present := slices.DeleteFunc(slices.Clone(q.Waiting[1:]), func(t ticket) bool { return !t.Confirmed })
		q.Waiting = newRollCall(present)
		q.Until = q.Until.Add(waiterGrace)
	}
	if len(q.Waiting) == 0 {
		return queue{Takes: q.Takes}
	}
	return q
}

// lapsed reports whether a stored queue is that of a task which time alone has freed.
func (q queue) lapsed(now time.Time) bool { return q.Takes > 0 && !q.free() && q.at(now).free() }

// newRollCall returns the waiters with their answers forgotten.
func newRollCall(waiting []ticket) []ticket {
	waiting = slices.Clone(waiting)
	for i := range waiting {
		waiting[i].Confirmed = false
	}
	return waiting
}

// confirm answers a roll call for the given tickets, if one is under way. It reports whether the queue changed.
func (q queue) confirm(ids []string, now time.Time) (_ queue, changed bool) {
	if q.Holder.ID != "" || now.Before(q.Until.Add(rollCallAfter)) {
		return q, false
	}
	q.Waiting = slices.Clone(q.Waiting)
	for i, t := range q.Waiting {
		if !t.Confirmed && slices.Contains(ids, t.ID) {
			q.Waiting[i].Confirmed = true
			changed = true
		}
	}
	return q, changed
}

// nextDeadline returns when the passing of time alone next gives a waiter something to do.
func (q queue) nextDeadline(now time.Time) time.Time {
	switch rollCall := q.Until.Add(rollCallAfter); {
	case q.Holder.ID != "":
		return q.Until
	case now.Before(rollCall):
		return rollCall
	case q.free():
		return now.Add(waiterGrace)
	}
	return q.Until.Add(waiterGrace)
}

// next returns the ticket whose turn has come, or "" if there is none.
func (q queue) next() string {
	if q.Holder.ID != "" || len(q.Waiting) == 0 {
		return ""
	}
	return q.Waiting[0].ID
}

// keepsWaiting reports whether a ticket is in the queue, and its turn has not come.
func (q queue) keepsWaiting(id string) bool { return q.place(id) >= 0 && q.next() != id }

func (q queue) free() bool { return q.Holder.ID == "" && len(q.Waiting) == 0 }

func (q queue) place(id string) int {
	return slices.IndexFunc(q.Waiting, func(t ticket) bool { return t.ID == id })
}

// advance makes t the holder if it is next, or else a waiter. It reports whether the queue changed.
func (q queue) advance(t ticket, until time.Time) (queue, bool) {
	switch place := q.place(t.ID); {
	case q.free():
		return queue{Holder: t, Until: until, Takes: q.Takes}, true
	case q.Holder.ID == "" && place == 0:
		return queue{Holder: t, Until: until, Waiting: newRollCall(q.Waiting[1:]), Takes: q.Takes}, true
	case q.Holder.ID == t.ID, place >= 0, len(q.Waiting) >= limits.Waiters:
		return q, false
	}
	t.Confirmed = q.Holder.ID == "" // A roll call may be under way, and end before it could answer.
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

// admits reports whether a write may land: the token holds the document, or there is no token and it is free.
func (q queue) admits(token string) bool {
	if token == "" {
		return q.free()
	}
	return q.Holder.ID == ticketID(token)
}

// pass refuses a write that the queue does not admit. It releases the reservation of one that it does, unless that is on a task.
func (q queue) pass(path, token string, now time.Time) (queue, *Refusal) {
	switch {
	case q.admits(token) && q.Holder.Task:
		return q, nil
	case q.admits(token):
		return q.without(q.Holder.ID, now), nil
	case token != "" && q.Takes > 0:
		return q, &Refusal{
			Path: path, Reason: ReservationLost, Holder: q.Holder.Agent,
			Cause: "your hold has expired, or was released or broken",
			Next:  "Stop work on this task, since another agent may have it, and take the next. Renew a hold before it expires.",
		}
	case token != "":
		return q, &Refusal{
			Path: path, Reason: ReservationLost, Holder: q.Holder.Agent,
			Cause: "your reservation has expired, or was used, released or broken",
			Next:  "Reserve the document again, and read it before you write. Renew a reservation before it expires.",
		}
	}
	return q, q.refusal(path)
}

// finished returns the queue of a document that has been deleted or moved away.
func (q queue) finished(now time.Time) queue {
	q.Takes = 0
	if !q.Holder.Task {
		return q
	}
	return q.without(q.Holder.ID, now)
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
