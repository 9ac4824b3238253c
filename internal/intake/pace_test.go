package intake

import (
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

const testRate = 1000

func crowded() int { return testRate + 1 }

func timeHeld(t *testing.T, p *pacer, key names.Key) time.Duration {
	began := time.Now()
	p.await(t.Context(), key)
	return time.Since(began)
}

// flood opens turns over so many connections, and returns a wait for its end.
func flood(t *testing.T, p *pacer, connections, each int) (wait func()) {
	var sending sync.WaitGroup
	for c := range connections {
		sending.Go(func() {
			for i := range each {
				p.await(t.Context(), names.Key(strconv.Itoa(c*each+i)))
			}
		})
	}
	synctest.Wait()
	return sending.Wait
}

func TestABulkSenderIsSlowedAndAPersonWaitsOnlyForItsConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPacer(crowded, testRate), time.Now()
		wait := flood(t, p, 100, 30)
		if held := timeHeld(t, p, "ann"); held > 101*time.Millisecond {
			t.Errorf("a person's message was held for %v", held)
		}
		if held := timeHeld(t, p, "ann"); held > 0 {
			t.Errorf("the next message of the burst was held for %v", held)
		}
		wait()
		if took := time.Since(began).Round(100 * time.Millisecond); took != 3*time.Second {
			t.Errorf("3,000 turns were opened in %v", took)
		}
	})
}

func TestNothingIsHeldWhileFewTurnsAreOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		flood(t, newPacer(func() int { return testRate }, testRate), 100, 30)()
		if took := time.Since(began); took > 0 {
			t.Errorf("the messages took %v", took)
		}
	})
}

func TestNoMessageIsHeldForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		flood(t, newPacer(crowded, testRate), 2000, 1)()
		if took := time.Since(began); took > limits.PacedWait+time.Millisecond {
			t.Errorf("the last message was held for %v", took)
		}
	})
}
