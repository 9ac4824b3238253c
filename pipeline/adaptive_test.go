package pipeline_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/internal/window"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

const learnedSubject = "turngate.chat.note.window.learned"

var repeats = responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
	return responder.Answer{Text: turn.Text()}, nil
})

// expectWait says "hi", and checks how long its reply takes on the fake clock.
func (b *testBot) expectWait(conversation string, want time.Duration) {
	b.t.Helper()
	began := time.Now()
	b.Say(conversation, "hi")
	b.Reply(conversation)
	if waited := time.Since(began); (waited - want).Abs() > 50*time.Millisecond {
		b.t.Errorf("%s waited for %v, want %v", conversation, waited, want)
	}
}

func TestAWindowIsLearnedAndSurvivesARestart(t *testing.T) {
	for _, speculate := range []bool{false, true} {
		testkit.Bubble(t, func(t *testing.T) {
			config := pipeline.Config{Model: repeats, Quiet: new(time.Second), Adaptive: true, Speculate: speculate, DataDir: t.TempDir()}
			bot := start(t, config)
			for i := range 100 {
				bot.Say(strconv.Itoa(i), "hi")
				time.Sleep(50 * time.Millisecond)
				bot.Say(strconv.Itoa(i), "When do you open tomorrow?")
			}
			settled(t, bot.js)
			testkit.OK(t, bot.Close())

			bot = start(t, config)
			bot.expectWait("ann", 3*time.Second)
			bot.request("GET", "/v1/conversations/ann", "").expect(t, http.StatusOK, `"why":"long (3s): `)

			bot.Say("bob", "hi")
			time.Sleep(2 * time.Second)
			if !speculate {
				bot.request("GET", "/v1/conversations/bob", "").expect(t, http.StatusOK, "open for more messages, and is long (3s): ")
			}
			began := time.Now()
			bot.Say("bob", "When do you open tomorrow?")
			expectReply(t, bot, "bob", "hi\nWhen do you open tomorrow?")
			if waited := time.Since(began); waited >= 2*time.Second {
				t.Errorf("the question waited for %v", waited)
			}
		})
	}
}

func TestTypingExtendsAShortWindow(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		config := pipeline.Config{Model: repeats, Quiet: new(time.Second), Adaptive: true, DataDir: t.TempDir()}
		bot := start(t, config)
		testkit.OK(t, journal.Log{JetStream: bot.js, Namespace: names.Default}.SetLearned(t.Context(), window.Learner{Messages: 1000, Threshold: 3}))
		testkit.OK(t, bot.Close())

		bot = start(t, config)
		bot.expectWait("ann", 100*time.Millisecond)
		began := time.Now()
		bot.Say("bob", "hi")
		time.Sleep(50 * time.Millisecond)
		bot.request("POST", "/v1/conversations/bob/typing", "").expect(t, http.StatusAccepted, "")
		if bot.Reply("bob"); time.Since(began) < time.Second {
			t.Errorf("the reply came after %v", time.Since(began))
		}
	})
}

func TestAHabitFollowsItsConversationUntilItIsErased(t *testing.T) {
	t.Parallel()
	config := pipeline.Config{NATSURL: testkit.Server(t), Model: repeats, Quiet: new(10 * time.Millisecond), Adaptive: true}
	js := testkit.Connect(t, config.NATSURL)
	expectMessages := func(want int) {
		t.Helper()
		outcomes := recorded[journal.Outcome](t, js, "ann")
		if habit := outcomes[len(outcomes)-1].Habit; habit.Messages != want || habit.Format != window.Format {
			t.Errorf("the habit is %+v, want one of %d messages", habit, want)
		}
	}
	first := pipelinetest.Start(t, config)
	first.Say("ann", "secret")
	expectMessages(1)
	second := pipelinetest.Start(t, config)
	testkit.OK(t, first.Close())
	second.Say("ann", "secret")
	expectMessages(2)

	request(t, "DELETE", second.URL()+"/v1/conversations/ann", "").expect(t, http.StatusNoContent, "")
	second.Say("ann", "secret")
	expectMessages(1)
	stored := string(lastOn[json.RawMessage](t, js, "TURNGATE_CHAT", learnedSubject))
	if !strings.Contains(stored, `"format":1`) || strings.Contains(stored, "ann") || strings.Contains(stored, "secret") {
		t.Errorf("the stored learner is %s", stored)
	}
}

func TestALaterReleasesLearnerIsLeftAlone(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		config := pipeline.Config{Model: repeats, Quiet: new(time.Second), DataDir: t.TempDir()}
		bot := start(t, config)
		_, err := bot.js.Publish(t.Context(), "$KV.turngate_counters.window.learned", []byte(`{"format": 2, "messages": 1000, "threshold": 3}`))
		testkit.OK(t, err)
		bot.expectWait("ann", time.Second)
		if o := recorded[journal.Outcome](t, bot.js, "ann")[0]; o.Habit != (window.Habit{}) || o.Drafts[0].Why != "" {
			t.Errorf("without ADAPTIVE, the outcome is %+v", o)
		}
		testkit.OK(t, bot.Close())

		config.Adaptive = true
		bot = start(t, config)
		bot.expectWait("bob", time.Second)
		time.Sleep(15 * time.Second)
		if stored := lastOn[struct{ Format int }](t, bot.js, "TURNGATE_CHAT", learnedSubject); stored.Format != 2 {
			t.Errorf("it was overwritten with the format %d", stored.Format)
		}
	})
}
