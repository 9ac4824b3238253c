package fair

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// mostAtOnce makes so many calls together, and returns the most that were under way.
func mostAtOnce(calls *Calls, n int, serve func() error) (most int) {
	var mu sync.Mutex
	var open int
	count := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		open += change
		most = max(most, open)
	}
	var calling sync.WaitGroup
	for range n {
		calling.Go(func() {
			slot := calls.Join(Request{})
			defer slot.Release()
			<-slot.Ready()
			_ = calls.Run(slot, Request{Owner: "service"}, func() error {
				count(1)
				defer count(-1)
				return serve()
			})
		})
	}
	calling.Wait()
	return most
}

func TestCallsThatHangFreeTheirSlotsAndTakeHalfOfTheLargerPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := NewCalls(100, NewPool(1000))
		hang := func() error {
			time.Sleep(10 * time.Second)
			return context.DeadlineExceeded
		}
		for range 2 { // The second round shows that the first has given everything back.
			if most := mostAtOnce(calls, 1000, hang); most != 600 {
				t.Errorf("%d calls at once, want 600", most)
			}
		}
	})
}

func TestAServiceThatIsOnlySlowIsNotFlooded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line := time.NewTicker(50 * time.Millisecond) // It answers 20 a second, in the order of their arrival.
		defer line.Stop()
		queue := func() error {
			<-line.C
			return nil
		}
		if most := mostAtOnce(NewCalls(100, NewPool(1000)), 1000, queue); most > 200 {
			t.Errorf("%d calls at once", most)
		}
	})
}
