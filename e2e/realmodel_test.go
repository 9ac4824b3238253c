//go:build realmodel

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/testkit"
)

// These tests have a build tag because they need llama-server and a model. They
// run one at a time, because each model takes a whole core.

func TestRealModelAnswersABurstOnce(t *testing.T) {
	r := newRig(t)
	model := r.startLlama("--ctx-size", "512")
	w := model.serve("QUIET=2s", "MAX_WAIT=1m", "MODEL_MAX_TOKENS=60")
	for i, text := range []string{"Hello.", "I have a question.", "What is the capital of France?"} {
		w.write(fmt.Sprint("m", i), text)
		time.Sleep(300 * time.Millisecond)
	}
	outcome := model.outcomeFor(w, "m2")
	testkit.Eventually(t, "the delivery", func() bool { return len(r.deliveries()) > 0 })
	time.Sleep(3 * time.Second) // A second reply would have had its window by now.

	replies, generations := r.deliveries(), strings.Count(model.output(), "processing task")
	if len(replies) != 1 || len(replies[0].Answers) != 3 || generations != 1 || outcome.Usage == nil {
		t.Fatalf("got %+v from %d generations, and the outcome %+v", replies, generations, outcome)
	}
	t.Logf("3 messages, 1 generation, 1 reply: %q, with %+v tokens", replies[0].Text, *outcome.Usage)
}

// The server ignores the model's wish to end, so only the limit or a discard can stop it.
func TestRealModelStopsGeneratingOnADiscard(t *testing.T) {
	const limit = 1000
	r := newRig(t)
	model := r.startLlama("--ctx-size", "2048", "--ignore-eos")
	w := model.serve("QUIET=6s", "MAX_WAIT=1m", fmt.Sprint("MODEL_MAX_TOKENS=", limit))
	w.write("m0", "Tell me a long story.")
	var before, after slot
	model.await("the first tokens", 50*time.Millisecond, func() bool {
		before = model.slot()
		return before.busy && before.written >= 10
	})

	w.write("m1", "Make it about a lighthouse.")
	// The looks are far apart, so that they do not keep the server from noticing the closed connection.
	model.await("the slot to be idle", 1500*time.Millisecond, func() bool {
		after = model.slot()
		return !after.busy
	})
	if after.written >= limit {
		t.Fatalf("the discarded draft ran on to %d tokens", after.written)
	}

	outcome := model.outcomeFor(w, "m1")
	if outcome.Discards != 1 || len(outcome.Answers) != 2 || !outcome.Truncated || outcome.Wasted == nil || outcome.Usage.Output-outcome.Wasted.Output != limit {
		t.Fatalf("want one discard, and then a reply that the limit cut off; got %+v", outcome)
	}
	t.Logf("a message came at token %d and the server stopped at %d; the next draft ran to %d", before.written, after.written, limit)
	t.Logf("the discarded draft was estimated at %+v", *outcome.Wasted)
}

func TestRealModelOutlastsItsContext(t *testing.T) {
	const turns = 30
	r := newRig(t)
	model := r.startLlama("--ctx-size", "512", "--no-context-shift")
	w := model.serve("MODEL_MAX_TOKENS=60")
	plants := []string{"beans", "roses", "tomatoes", "apples", "carrots", "tulips", "onions", "peas", "melons", "leeks"}
	var tooLong, shortened int
	for i := range turns {
		id := fmt.Sprint("m", i)
		w.write(id, fmt.Sprintf("How do I grow %s in bed %d of my garden?", plants[i%len(plants)], i))
		outcome := model.outcomeFor(w, id)
		if outcome.Result != journal.Replied || outcome.Usage == nil {
			t.Fatalf("turn %d ended as %+v", i, outcome)
		}
		calls := outcome.Drafts[len(outcome.Drafts)-1].Calls
		for _, call := range calls {
			if call.Cause == journal.TooLong {
				tooLong++
			}
		}
		if calls[len(calls)-1].LeftOut.Lines > 0 {
			shortened++
		}
		t.Logf("turn %d: %d calls, %+v", i, len(calls), *outcome.Usage)
	}
	testkit.Eventually(t, "every delivery", func() bool { return len(r.deliveries()) == turns })

	overflows := strings.Count(model.output(), "exceeds the available context size")
	if overflows == 0 || tooLong == 0 || shortened == 0 {
		t.Error("the context never overflowed, so the test shows nothing")
	}
	t.Logf("%d turns replied; the server logged %d overflows; %d calls were too long; %d replies had less history", turns, overflows, tooLong, shortened)
}

// write sends a message of the conversation that these tests hold.
func (w *worker) write(id, text string) {
	w.t.Helper()
	if status := w.status("POST", "/v1/conversations/ann/messages", fmt.Sprintf(`{"id":%q,"text":%q}`, id, text)); status != http.StatusAccepted {
		w.t.Fatalf("%s got %d", id, status)
	}
}

// outcomeFor waits for the timeline to show how a message's turn ended.
func (l *llama) outcomeFor(w *worker, id string) (outcome journal.Outcome) {
	l.t.Helper()
	l.await("the outcome of "+id, 100*time.Millisecond, func() bool {
		var timeline struct {
			Events []struct {
				Kind  string
				Entry json.RawMessage
			}
		}
		_, body := w.call("GET", "/v1/conversations/ann", "", http.Header{})
		testkit.OK(l.t, json.Unmarshal([]byte(body), &timeline))
		for _, event := range timeline.Events {
			outcome = journal.Outcome{}
			if event.Kind == "outcome" && json.Unmarshal(event.Entry, &outcome) == nil && slices.Contains(outcome.Answers, id) {
				return true
			}
		}
		return false
	})
	return outcome
}
