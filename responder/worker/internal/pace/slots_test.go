package pace

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/turngate/turngate/internal/kit/fair"
)

func botOn(s *Slots, endpoint string) *Queue {
	return s.Open(Bot{Endpoint: endpoint, Concurrency: 64, RetryFor: time.Minute})
}

// call makes one call that takes a moment, and returns how long it waited to begin.
func call(q *Queue, conversation string, result Result) time.Duration {
	began := time.Now()
	ticket := q.Join(&Waiter{Conversation: conversation})
	defer ticket.Release()
	<-ticket.Ready()
	waited := time.Since(began)
	time.Sleep(time.Millisecond)
	if ticket.Refusal() == nil {
		ticket.Report(result)
	}
	return waited
}

var pause = Result{Error: "429", Limited: true, RetryAfter: 20 * time.Second}

func TestAPauseHoldsOnlyForBotsWithTheSameEndpointAndKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewSlots(1)
		limited, same, other, own, ownToo := botOn(s, "a"), botOn(s, "a"), botOn(s, "b"), botOn(s, ""), botOn(s, "")
		call(limited, "ann", pause)
		call(own, "ann", pause)
		waiting := limited.Join(&Waiter{})
		if waited := call(other, "bob", Result{}) + call(ownToo, "bob", Result{}); waited > 0 {
			t.Errorf("bots with other models waited %v", waited)
		}
		waiting.Release()
		if waited := call(same, "bob", Result{}); waited < 19*time.Second {
			t.Errorf("a bot with the same key waited only %v", waited)
		}
		for _, q := range []*Queue{limited, same, other, own, ownToo} {
			q.Close()
		}
		if len(s.endpoints) > 0 {
			t.Errorf("%d paces outlive their bots", len(s.endpoints))
		}
	})
}

func TestABotIsToldOfALongPauseThatAnotherHasMet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewSlots(8)
		call(botOn(s, "a"), "ann", Result{Error: "429", Limited: true, RetryAfter: time.Hour})
		if waited := call(botOn(s, "a"), "bob", Result{}); waited < time.Minute || waited > 61*time.Second {
			t.Errorf("its turn was given up after %v", waited)
		}
	})
}

func TestABotsOwnErrorsHoldUpNoOtherOnItsKey(t *testing.T) {
	for _, failure := range []Result{{Error: "500"}, pause} {
		synctest.Test(t, func(t *testing.T) {
			s := NewSlots(8)
			bad, good := botOn(s, "a"), botOn(s, "a")
			call(bad, "first", failure)
			call(good, "bob", Result{})
			for i := range 5 {
				time.Sleep(time.Second)
				call(bad, strconv.Itoa(i), failure)
				if waited := call(good, "bob", Result{}); waited > time.Second/2 || good.Status().Down {
					t.Errorf("%s: the other bot waited %v, with the status %+v", failure.Error, waited, good.Status())
				}
			}
			if status := bad.Status(); !status.Down && status.PausedUntil.IsZero() {
				t.Errorf("%s: the failing bot is not held back", failure.Error)
			}
		})
	}
}

func TestCallsThatHangLeaveSlotsForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewSlots(64)
		flooded, waking, other := botOn(s, "a"), botOn(s, "a"), botOn(s, "a")
		for range 1000 {
			flooded.Join(&Waiter{})
			waking.Join(&Waiter{Class: fair.Background})
		}
		if waited := call(other, "bob", Result{}) + call(waking, "ann", Result{}); waited > 0 {
			t.Errorf("people waited %v", waited)
		}
	})
}
