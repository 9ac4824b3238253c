package turn

import (
	"time"

	"github.com/turngate/turngate/kv"
)

// Arrival is a message as the consumer announces it.
type Arrival struct {
	Seq uint64    `json:"seq"`
	At  time.Time `json:"at"`
}

// Advance counts arrivals, which are in log order, into a counter.
func Advance(counter kv.Counter, arrivals []Arrival) kv.Counter {
	for _, arrival := range arrivals {
		if arrival.Seq > counter.Version {
			counter.Version, counter.Pending = arrival.Seq, counter.Pending+1
		}
	}
	return counter
}

// Reset returns the timer after arrivals, which are in log order. They join
// its window, or open a new one if the turn that it led to is over.
func (p Policy) Reset(timer kv.Timer, counter kv.Counter, arrivals []Arrival) kv.Timer {
	for _, arrival := range arrivals {
		if arrival.Seq <= counter.Through {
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
func (t *Turn) Count(counter kv.Counter) kv.Counter {
	last := t.log.last
	if counter.Outcome > last.seq {
		return counter
	}
	counter.Outcome, counter.Through, counter.Delivery = last.seq, last.outcome.Through, string(last.receipt.Result)
	newest := last.outcome.Through
	counter.Pending, counter.Discards = len(t.log.pending), t.log.waste.superseded
	if counter.Pending > 0 {
		newest = t.log.pending[counter.Pending-1].Seq
	}
	if counter.Version > newest {
		counter.Pending++
	}
	counter.Version = max(counter.Version, newest)
	return counter
}
