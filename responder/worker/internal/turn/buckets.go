package turn

import (
	"cmp"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/kv"
)

// Arrival is an input as the consumer announces it.
type Arrival struct {
	Seq uint64    `json:"seq"`
	At  time.Time `json:"at"`
	// Control is any input that waits for no window, as all but a message to answer do.
	Control bool `json:"control,omitempty"`
	Say     bool `json:"say,omitempty"`
	// Bytes is its [journal.Weight].
	Bytes int `json:"bytes,omitempty"`
	// Writer is the name of the person who wrote it, if that is known.
	Writer string `json:"writer,omitempty"`
}

// Advance counts arrivals, which are in log order, into a counter.
func Advance(counter kv.Counter, arrivals []Arrival) kv.Counter {
	for _, arrival := range arrivals {
		switch {
		case arrival.Seq <= counter.Version:
		case arrival.Say:
			counter.Says++
			counter.SayBytes += arrival.Bytes
		case !arrival.Control:
			counter.Pending++
			counter.Bytes += arrival.Bytes
			counter.Writers = counter.Writers.With(arrival.Writer, "") // Count puts the log's in their place.
		}
		counter.Version = max(counter.Version, arrival.Seq)
	}
	return counter
}

// FloorFor returns how far a read may skip, given the ack floor and the counter as it was before the newest
// arrivals. Input that the counter still has open may be behind a parked reply, and so below the ack floor.
func FloorFor(counter kv.Counter, ackFloor uint64) uint64 {
	if counter.HasOpenInput() {
		return 0
	}
	return ackFloor
}

// Witness records in a counter that this worker has been connected to NATS from the first pending message to the last
// of the arrivals. No restore can have come between those, so their reply may have the turn's id; see [Decider.replyID].
// A worker that connected after the first of them cannot know that, and leaves the record as it is.
func Witness(counter kv.Counter, arrivals []Arrival, connected time.Time) kv.Counter {
	if len(arrivals) > 0 && (counter.Unbroken.To.IsZero() || !connected.After(counter.Unbroken.From)) {
		counter.Unbroken = journal.Span{From: Later(connected, cmp.Or(counter.Unbroken.From, arrivals[0].At)), To: arrivals[len(arrivals)-1].At}
	}
	return counter
}

// Reset returns the timer after arrivals, which are in log order. They join
// its window, or open a new one if the turn that it led to is over.
func (p Policy) Reset(timer kv.Timer, counter kv.Counter, arrivals []Arrival) kv.Timer {
	for _, arrival := range arrivals {
		if arrival.Control || arrival.Seq <= counter.Through {
			continue
		}
		if timer.Version <= counter.Through {
			timer = kv.Timer{Version: arrival.Seq, Opened: arrival.At}
		}
		timer.Due = Later(timer.Due, p.due(timer.Opened, arrival.At))
	}
	return timer
}

// Count brings a counter up to what the log says. It keeps what another worker
// has put there that is newer. The counter lets later reads skip the outcome
// that it names, so call Count only for an [Acknowledge] or a [Debounce].
func (t *Decider) Count(counter kv.Counter) kv.Counter {
	last := t.log.Last
	if counter.Outcome > last.Seq {
		return counter
	}
	counter.Through, counter.Delivery = last.Outcome.Settled(), string(last.Receipt.ForPerson())
	counter.Paused, counter.PausedUntil = false, time.Time{}
	if pause := last.Outcome.Pause; pause != nil {
		counter.Paused, counter.PausedUntil = true, pause.Until
	}
	counter.Pending, counter.Discards = len(t.log.Pending), t.log.Waste.Superseded
	counter.Says = len(t.log.Says)
	counter.Bytes, counter.SayBytes = t.log.Weights()
	if counter.Version >= t.next {
		counter.Pending++
	} else {
		counter.Writers = t.log.Writers
	}
	if counter.Pending == 0 || counter.Unbroken.To.Before(last.Outcome.Asked) {
		counter.Unbroken = journal.Span{}
	}
	counter.Version = max(counter.Version, t.log.Newest)
	if counter.Outcome > 0 || t.provedLast(counter) {
		counter.Outcome = last.Seq
	}
	if last.Seq > 0 {
		counter.Token = "" // If the outcome is not named, a new token keeps a worker that is further behind from naming its own.
	}
	return counter
}

// provedLast reports whether this decider may write its last outcome into a counter that names none.
// The counter's token is a fence against this schedule:
//
//  1. Worker A finishes outcome 10, and freezes before it writes the counter.
//  2. Worker B finishes outcome 20, and the counter is then wiped.
//  3. A writes outcome 10, so the next turn would start there, and lose the history and the pause of 20.
//
// A wipe changes the token. If one of A's appends has succeeded since it saw the present token, there is no outcome 20.
func (t *Decider) provedLast(counter kv.Counter) bool {
	return counter.Token != "" && counter.Token == t.provedToken
}

// Counted takes the counter as it was just written.
func (t *Decider) Counted(counter kv.Counter) { t.counter = counter }
