package pipeline_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

// Each race starts from inside the model call, just before that claims or
// returns. Whichever entry the log has first must have won.
func TestRacesOnThreeNodes(t *testing.T) {
	urls := testkit.Cluster(t)
	js := testkit.Connect(t, urls[0])
	rival, err := ingest.NewProducer(js, "")
	testkit.OK(t, err)
	rivals := map[string]func(conversation string) (ingest.Ack, error){
		"pause": func(c string) (ingest.Ack, error) { return rival.Pause(t.Context(), c, 0) },
		"edit":  func(c string) (ingest.Ack, error) { return rival.Edit(t.Context(), c, "m", "new") },
		"claim": func(c string) (ingest.Ack, error) {
			return rival.Send(t.Context(), c, ingest.Message{ID: "n", Text: "new"})
		},
	}
	var raced, effects sync.Map
	rivalSeqs := make(chan uint64)
	model := responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		race, _, _ := strings.Cut(turn.Conversation, "-")
		if _, again := raced.LoadOrStore(turn.Conversation, true); again {
			return responder.Answer{Text: turn.Text()}, nil
		}
		go func() {
			time.Sleep(rand.N(4 * time.Millisecond))
			ack, _ := rivals[race](turn.Conversation)
			rivalSeqs <- ack.Seq
		}()
		time.Sleep(rand.N(4 * time.Millisecond))
		if race == "claim" && turn.Claim(ctx) == nil {
			effects.Store(turn.Conversation, true)
		}
		return responder.Answer{Text: turn.Text()}, nil
	})
	var bot *pipelinetest.Bot
	for _, url := range urls {
		bot = pipelinetest.Start(t, pipeline.Config{NATSURL: url, Replicas: 3, Model: model, Quiet: atOnce, MaxDiscards: new(0), LeaseTTL: 20 * time.Second})
	}
	for race := range rivals {
		rivalWon := 0
		for i := range 60 {
			conversation := fmt.Sprint(race, "-", i)
			testkit.Eventually(t, "the message to be stored", func() bool {
				_, err := bot.Send(t.Context(), conversation, ingest.Message{ID: "m", Text: "old"})
				return err == nil
			})
			rivalSeq := testkit.Receive(t, rivalSeqs)
			settled(t, js)
			var ownSeq uint64 // of the claim, or of a reply to the old text
			testkit.OK(t, journal.Log{JetStream: js, Namespace: names.Default}.Walk(t.Context(), names.Key(conversation), func(entry journal.Entry) {
				_, isClaim := entry.Body.(journal.Claim)
				if o, ok := entry.Body.(journal.Outcome); isClaim || ok && o.Text == "old" && race != "claim" {
					ownSeq = entry.Seq
				}
			}))
			if _, acted := effects.Load(conversation); rivalSeq > 0 && ownSeq > rivalSeq || acted && ownSeq == 0 {
				t.Errorf("%s: the worker's entry is at %d, and its rival at %d", conversation, ownSeq, rivalSeq)
			}
			if ownSeq == 0 {
				rivalWon++
			}
		}
		t.Logf("%s: the rival won %d of 60", race, rivalWon)
	}
}
