package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// receptionist hands over when it is asked for a human, and otherwise answers with all that it was shown.
var receptionist = responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
	if strings.Contains(turn.Text(), "human") {
		return answering("One moment.", responder.Effects{Pause: &responder.Pause{}})
	}
	var shown []string
	for _, m := range slices.Concat(turn.History, turn.Pending) {
		shown = append(shown, m.Text)
	}
	return responder.Answer{Text: strings.Join(shown, "|")}, nil
})

// write sends a message whose id is its text.
func (b *testBot) write(conversation, text string) {
	must(b.Send(b.t.Context(), conversation, ingest.Message{ID: text, Text: text, Author: strings.ToUpper(conversation)}))
}

func (b *testBot) handOver(conversation string) {
	b.t.Helper()
	b.write(conversation, "a human")
	expectReply(b.t, b, conversation, "One moment.")
}

func (b *testBot) post(conversation, action, body string) response {
	return b.request("POST", "/v1/conversations/"+conversation+"/"+action, body)
}

// expectQueue takes each row as "NAME: last words". It looks at the count first, since a list mends the index.
func (b *testBot) expectQueue(want ...string) []admin.Conversation {
	b.t.Helper()
	time.Sleep(time.Second) // The clock is fake.
	counted := must(b.Admin().Status(b.t.Context())).Waiting
	rows := must(b.Admin().Search(b.t.Context(), admin.Filter{State: "waiting"}, admin.Page{})).Conversations
	var got []string
	for _, row := range rows {
		got = append(got, row.Name+": "+row.Waiting.Text)
	}
	if !slices.Equal(got, want) || counted != uint64(len(want)) {
		b.t.Fatalf("%d are counted, and the queue is %q; want %q", counted, got, want)
	}
	return rows
}

func TestTheQueueHasTheLongestWaitFirst(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Model: receptionist})
		bot.handOver("ann")
		bot.handOver("bob")
		bot.post("cy", "pause", `{"for": "3s"}`)
		since := bot.expectQueue("ANN: a human", "BOB: a human")[0].Waiting.Since
		bot.write("cy", "hello?")
		for i := range limits.Asks + 1 {
			bot.write("ann", fmt.Sprint("anyone? ", i))
		}
		for _, action := range []string{"resume", "stop", "reset"} {
			bot.post("bob", action, "").expect(t, 202, "seq")
		}
		time.Sleep(3 * time.Second)
		rows := bot.expectQueue("ANN: anyone? 20", "BOB: a human", "CY: hello?")
		if w := rows[0].Waiting; !w.Since.Equal(since) || !w.Handover || rows[2].Waiting.Handover || rows[2].Paused {
			t.Errorf("Ann has %+v, and Cy %+v", w, rows[2].Waiting)
		}
		first := must(bot.Admin().Search(t.Context(), admin.Filter{State: "waiting"}, admin.Page{Limit: 2}))
		bot.request("GET", fmt.Sprint("/v1/conversations?state=waiting&before=", first.Next), "").expect(t, 200, `{"conversations":[{"id":"cy"`)
		bot.request("GET", "/v1/conversations?state=idle", "").expect(t, 200, `{"conversations":[],"waiting":3}`)
		bot.request("GET", "/v1/status", "").expect(t, 200, `"conversations":3,`)
		bot.request("GET", "/metrics", "").expect(t, 200, "turngate_waiting 3").expect(t, 200, "turngate_longest_wait_seconds 5.")

		bot.post("ann", "say", `{"role": "assistant", "text": "Your order has shipped."}`)
		must(bot.Producer().Edit(t.Context(), "cy", "hello?", "hello!"))
		bot.expectQueue("ANN: anyone? 20", "BOB: a human", "CY: hello!")
		must(bot.Send(t.Context(), "ann", ingest.Message{Text: "Sam here.", Staff: true, Pause: true}))
		bot.write("bob", "never mind")
		must(bot.Producer().Delete(t.Context(), "cy", "hello?"))
		bot.expectQueue()
		bot.write("ann", "thanks")
		bot.expectQueue("ANN: thanks")
		testkit.OK(t, bot.Admin().Erase(t.Context(), "ann"))
		bot.expectQueue()
	})
}

func TestOnlyASayThatArrivesEndsAWait(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var refusal atomic.Pointer[error]
		refusal.Store(new(error))
		bot := start(t, pipeline.Config{Model: receptionist, Receiver: responder.ReceiverFunc(func(context.Context, responder.Reply) error { return *refusal.Load() })})
		bot.handOver("ann")
		since := bot.expectQueue("ANN: a human")[0].Waiting.Since
		refusal.Store(new(responder.Permanent(errors.New("blocked"))))
		bot.post("ann", "say", `{"role": "staff", "text": "Sam here."}`)
		bot.expectQueue("ANN: a human")

		refusal.Store(new(error))
		retryOnlyFailure(t, bot, "blocked")
		said := expectReply(t, bot, "ann", "Sam here.")
		bot.expectQueue()
		bot.post("ann", "pause", "")
		must(bot.Producer().Bounce(t.Context(), "ann", said.ID, "no such number"))
		if w := bot.expectQueue("ANN: a human")[0].Waiting; !w.Since.Equal(since) {
			t.Errorf("after the bounce she has waited since %v, want %v", w.Since, since)
		}

		refusal.Store(new(errors.New("down")))
		bot.post("bob", "pause", "")
		bot.post("bob", "say", `{"role": "staff", "text": "Hello?"}`)
		bot.write("bob", "written behind the say")
		bot.expectQueue("ANN: a human", "BOB: written behind the say")
		refusal.Store(new(error))
		expectReply(t, bot, "bob", "Hello?")
		bot.expectQueue("ANN: a human", "BOB: written behind the say")
	})
}

func TestAResumeLetsTheBotAnswerWhatWasLeftOnce(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Model: receptionist})
		bot.handOver("ann")
		for _, text := range []string{"one", "oops", "too"} {
			bot.write("ann", text)
		}
		must(bot.Producer().Delete(t.Context(), "ann", "oops"))
		must(bot.Producer().Edit(t.Context(), "ann", "too", "two"))
		if left := bot.expectQueue("ANN: two")[0].Waiting.Left; left != 2 {
			t.Errorf("%d messages are left", left)
		}
		var resumes sync.WaitGroup
		for range 3 {
			resumes.Go(func() { bot.post("ann", "resume", `{"answer": true}`).expect(t, 202, "seq") })
		}
		resumes.Wait()
		if reply := expectReply(t, bot, "ann", "a human|One moment.|one|two"); !slices.Equal(reply.Answers, []string{"one", "too"}) {
			t.Errorf("the reply answers %q", reply.Answers)
		}
		bot.expectQueue()
		bot.post("ann", "resume?answer=true", "").expect(t, 202, "seq")
		bot.write("ann", "three")
		expectReply(t, bot, "ann", "a human|One moment.|one|two|a human|One moment.|one|two|three")
	})
}

func TestADismissalSparesWhatStaffHaveNotSeen(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Model: receptionist})
		bot.handOver("ann")
		seen := fmt.Sprintf(`{"through": %d}`, bot.expectQueue("ANN: a human")[0].Waiting.Through)
		bot.write("ann", "it is urgent")
		bot.post("ann", "dismiss", seen).expect(t, 200, `"wait":true`)
		bot.post("ann", "dismiss", seen).expect(t, 404, "nothing to dismiss")
		bot.expectQueue("ANN: it is urgent")
		bot.post("ann", "dismiss", `{"seq": 1, "through": 1}`).expect(t, 400, "both")
		bot.post("ann", "dismiss", "").expect(t, 200, `"wait":true`)
		bot.post("ann", "resume", `{"answer": true}`)
		bot.expectQueue()
		expectNoMoreReplies(t, bot)
	})
}

func TestAWaitOutlastsRetentionARestartAndAWipe(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		config := pipeline.Config{Model: receptionist, DataDir: t.TempDir()}
		bot := start(t, config)
		bot.post("ann", "pause", "")
		for _, text := range []string{"one", "two"} {
			bot.write("ann", text)
			bot.expectQueue("ANN: " + text)
		}
		log := journal.Log{JetStream: bot.js, Namespace: names.Default}
		testkit.OK(t, log.Prune(t.Context(), time.Now(), must(log.Tail(t.Context(), "ann"))))
		testkit.OK(t, must(bot.js.Stream(t.Context(), "KV_turngate_counters")).Purge(t.Context()))
		testkit.OK(t, bot.Close())

		bot = start(t, config)
		bot.expectQueue("ANN: two")
		must(bot.Admin().ResumeAndAnswer(t.Context(), "ann"))
		expectReply(t, bot, "ann", "one|two")
		bot.expectQueue()
	})
}

func TestAWorkerThatIsBehindTakesNobodyOutOfTheQueue(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Model: receptionist})
		bot.handOver("ann")
		bot.expectQueue("ANN: a human")
		log := journal.Log{JetStream: bot.js, Namespace: names.Default}
		testkit.OK(t, log.IndexWait(t.Context(), "ann", nil, 1))
		testkit.OK(t, log.IndexWait(t.Context(), "erased", journal.Wait{{Seq: 1, At: time.Now()}}, 1))
		must(bot.Admin().Search(t.Context(), admin.Filter{State: "waiting"}, admin.Page{}))
		bot.expectQueue("ANN: a human")
	})
}
