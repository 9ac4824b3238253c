package worker

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/turngate/turngate/internal/journal/feed"
)

func TestAPreviewThatNobodyWatchesTakesOneEventASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &preview{}
		events := 0
		p.publish = func(event feed.Event) {
			events++
			if event.Index == 0 {
				go p.unwatched() // NATS reports that later.
			}
		}
		p.open()
		for range 500 {
			p.Preview("word ")
			time.Sleep(10 * time.Millisecond)
		}
		synctest.Wait()
		p.end(true)
		if events > 6 || p.Watched() {
			t.Errorf("five seconds took %d events, and watched is %t", events, p.Watched())
		}
	})
}
