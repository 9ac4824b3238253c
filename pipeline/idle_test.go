package pipeline_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// untilRest is ample time for a bot with no work to come to rest.
const untilRest = 12 * time.Second

// idleHost has bots that have each answered a message.
func idleHost(t *testing.T, bots int) *testHost {
	t.Helper()
	files := map[string]string{}
	for i := range bots {
		files[fmt.Sprint("bot", i, ".env")] = "# defaults"
	}
	h := startHost(t, files)
	for i := range bots {
		h.ask(hostToken, fmt.Sprint("bot", i), "hi")
	}
	time.Sleep(untilRest)
	return h
}

func TestIdleBotsCauseFewMessages(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		// The watch surveys one bot every two seconds. Each bot renews its leader's lease, greets other workers, and pulls.
		// The count ends before the first sweeps for old entries, which come at random from 30 s on.
		const bots, seconds, forTheWatch, forEachBot = 10, 16, 40, 3.0
		h := idleHost(t, bots)
		before := h.Traffic()
		time.Sleep(seconds * time.Second)
		if got, most := float64(h.Traffic()-before)/seconds, forTheWatch+bots*forEachBot; got > most {
			t.Errorf("%d idle bots sent and received %.1f messages a second, want at most %.1f", bots, got, most)
		}
	})
}

func TestAWakeUpComesOnTimeToABotAtRest(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		const after = 25 * time.Second
		h := startHost(t, nil)
		for i := range 8 { // They make the turns to survey too rare to start the wake-up.
			testkit.OK(t, h.Set(t.Context(), fmt.Sprint("other", i), pipeline.Config{}))
		}
		woken := make(chan time.Time, 1)
		model := responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
			if turn.Wake != nil {
				woken <- time.Now()
				return responder.Answer{Text: "now"}, nil
			}
			return responder.Answer{Text: "later", Effects: &responder.Effects{Wake: &responder.Wake{After: after}}}, nil
		})
		testkit.OK(t, h.Set(t.Context(), "acme", pipeline.Config{Model: model, Quiet: atOnce}))
		time.Sleep(untilRest)
		asked := time.Now()
		must(must(h.Bot("acme")).Send(t.Context(), "ann", ingest.Message{Text: "remind me"}))
		time.Sleep(after)
		if late := testkit.Receive(t, woken).Sub(asked) - after; late > 1500*time.Millisecond {
			t.Errorf("the wake-up came %v late", late)
		}
	})
}

func TestABotAtRestAnswersAfterItsStreamsAreDeleted(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		h := idleHost(t, 4)
		js := testkit.Connect(t, "", h.InProcess()...)
		time.Sleep(time.Second / 3) // On the fake clock, a survey would otherwise begin at the very instant of a deletion.
		for bot, stream := range []string{"BOT0_CHAT", "BOT1_REPLIES", "KV_bot2_counters", "KV_bot3_leases"} {
			testkit.OK(t, js.DeleteStream(t.Context(), stream))
			time.Sleep(2*time.Second + time.Second/100) // A bot whose turn at the watch has just come finds it in its next survey.
			if got := h.ask(hostToken, fmt.Sprint("bot", bot), "again"); got.status != http.StatusOK {
				t.Errorf("after the loss of %s, the answer is %d: %s", stream, got.status, got.body)
			}
		}
	})
}
