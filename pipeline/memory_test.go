package pipeline_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// rememberer has the turn's text as its memory, and replies with the memories that it is shown. To "hush" it is silent.
func rememberer(_ context.Context, turn responder.Turn) (responder.Answer, error) {
	answer := responder.Answer{Memory: must(json.Marshal(turn.Text()))}
	if turn.Text() != "hush" {
		answer.Text = fmt.Sprint(memoriesIn(turn))
	}
	return answer, nil
}

func memoriesIn(turn responder.Turn) (memories []string) {
	for _, line := range turn.History {
		if line.Memory != nil {
			memories = append(memories, strings.Trim(string(line.Memory), `"`))
		}
	}
	return memories
}

func TestMemoryComesBackWithItsLineAfterARestart(t *testing.T) {
	t.Parallel()
	config := pipeline.Config{DataDir: t.TempDir(), Quiet: atOnce, Model: responder.ModelFunc(rememberer)}
	bot := start(t, config)
	bot.Say("ann", "a")
	expectReply(t, bot, "ann", "[]")
	bot.Say("ann", "hush")
	settled(t, bot.js)
	testkit.OK(t, bot.Close())

	bot = start(t, config)
	bot.Say("ann", "b")
	expectReply(t, bot, "ann", "[a hush]")
	must(bot.Producer().Reset(t.Context(), "ann"))
	bot.Say("ann", "c")
	expectReply(t, bot, "ann", "[]")
}

func TestADiscardedDraftIsCountedAndLeavesNoMemory(t *testing.T) {
	t.Parallel()
	turns := make(chan responder.Turn, 4)
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		turns <- turn
		if turn.Text() == "two" {
			<-ctx.Done()
		}
		return rememberer(ctx, turn)
	})})
	bot.Say("ann", "two")
	testkit.Receive(t, turns)
	bot.Say("ann", "four")
	second := testkit.Receive(t, turns)
	bot.Reply("ann")
	bot.Say("ann", "thanks")
	expectReply(t, bot, "ann", `[two\nfour]`)
	if next := testkit.Receive(t, turns); second.Discarded != 1 || next.Discarded != 0 {
		t.Errorf("the second draft follows %d discards, and the next turn %d", second.Discarded, next.Discarded)
	}
}

func TestMemoryIsKeptExactlyUpToItsLimitAndShownOnlyToTheAgent(t *testing.T) {
	t.Parallel()
	const secret = "<secret & \u2028>"
	fitting := `"` + secret + strings.Repeat("<", limits.Memory-len(secret)-2) + `"`
	memories := map[string]string{"fits": fitting + "\n", "large": `"!` + fitting[1:], "broken": "{", "ask": "null"}
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		intact := slices.Equal(memoriesIn(turn), []string{strings.Trim(fitting, `"`)})
		return responder.Answer{Text: fmt.Sprint(intact), Memory: []byte(memories[turn.Text()])}, nil
	})})
	for _, text := range []string{"fits", "large", "broken", "ask", "ask"} {
		bot.Say("ann", text)
		settled(t, bot.js)
	}
	for _, want := range []string{"false", "true", "true"} {
		expectReply(t, bot, "ann", want)
	}
	timeline := bot.request("GET", "/v1/conversations/ann", "")
	for _, shown := range []string{`"summary":"262144 bytes"`, "the memory: it has 262145 bytes", "the memory: it is not JSON"} {
		timeline.expect(t, http.StatusOK, shown)
	}
	if strings.Contains(timeline.body, "secret") {
		t.Error("the timeline shows the memory")
	}
}

func TestAnUndeliveredReplyHasItsMemoryOnlyOnceItIsSentAgain(t *testing.T) {
	t.Parallel()
	var receiverUp atomic.Bool
	bot := start(t, pipeline.Config{Quiet: atOnce, HistoryLines: new(3), Model: responder.ModelFunc(rememberer), Receiver: responder.ReceiverFunc(func(context.Context, responder.Reply) error {
		if !receiverUp.Load() {
			return responder.Permanent(errors.New("down"))
		}
		return nil
	})})
	bot.Say("ann", "lost")
	failed := recorded[journal.Receipt](t, bot.js, "ann")[0].Reply
	receiverUp.Store(true)
	for _, turn := range [][2]string{{"a", "[]"}, {"b", "[a]"}, {"c", "[a b]"}} {
		bot.Say("ann", turn[0])
		expectReply(t, bot, "ann", turn[1])
	}
	settled(t, bot.js)
	cutoff := time.Now() // The history of that time no longer has the reply.
	testkit.OK(t, bot.Admin().Retry(t.Context(), "ann", failed))
	expectReply(t, bot, "ann", "[]")
	settled(t, bot.js)
	sweep(t, bot.js, cutoff)
	bot.Say("ann", "d")
	expectReply(t, bot, "ann", "[b c lost]")
}

func TestRetentionKeepsTheMemoriesOfTheHistory(t *testing.T) {
	t.Parallel()
	config := pipeline.Config{DataDir: t.TempDir(), Quiet: atOnce, HistoryLines: new(4), Model: responder.ModelFunc(rememberer)}
	bot := start(t, config)
	var said []string
	for i := range 10 {
		said = append(said, strings.Repeat(fmt.Sprint(i), 900)) // These are long enough for outcomes to store only their growth.
		bot.Say("ann", said[i])
		bot.Reply("ann")
	}
	settled(t, bot.js)
	sweep(t, bot.js, time.Now().Add(time.Hour))
	if kept := recorded[journal.Memory](t, bot.js, "ann"); len(kept) == len(said) {
		t.Error("retention has removed no memory")
	}
	testkit.OK(t, bot.Close())

	bot = start(t, config)
	bot.Say("ann", "next")
	expectReply(t, bot, "ann", fmt.Sprint(said[6:]))
	must(bot.Producer().Reset(t.Context(), "ann"))
	settled(t, bot.js)
	sweep(t, bot.js, time.Now().Add(time.Hour))
	if kept := recorded[journal.Memory](t, bot.js, "ann"); len(kept) > 0 {
		t.Errorf("%d memories outlast a reset and retention", len(kept))
	}
}

func TestAResetForgetsTheStateThatARunningDraftWasShown(t *testing.T) {
	t.Parallel()
	drafting, proceed := make(chan struct{}, 2), make(chan struct{}, 2)
	bot := start(t, pipeline.Config{Quiet: atOnce, HistoryLines: new(0), Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		if turn.Text() == "claim" {
			testkit.OK(t, turn.Claim(ctx))
		}
		if turn.State != nil {
			drafting <- struct{}{}
			select {
			case <-proceed:
			case <-ctx.Done():
			}
		}
		return answering("had "+string(turn.State), responder.Effects{State: []byte("1")})
	})})
	resetDuring := func(text string) {
		bot.Say("ann", text)
		testkit.Receive(t, drafting)
		must(bot.Producer().Reset(t.Context(), "ann"))
	}
	bot.Say("ann", "first")
	expectReply(t, bot, "ann", "had ")
	resetDuring("unclaimed")
	expectReply(t, bot, "ann", "had ")
	resetDuring("claim")
	proceed <- struct{}{}
	expectReply(t, bot, "ann", "had 1")
	bot.Say("ann", "last")
	expectReply(t, bot, "ann", "had ")
}

func TestAnAgentThatTakesLessLosesItsOldestMemoriesBeforeAnyText(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		var shown []string
		for _, memory := range memoriesIn(turn) {
			shown = append(shown, memory[:1])
		}
		if len(shown) > 2 {
			return responder.Answer{}, responder.ErrTooLong
		}
		return responder.Answer{Text: fmt.Sprint(len(turn.History), shown), Memory: must(json.Marshal(strings.Repeat(turn.Text(), 10_000)))}, nil
	})})
	for _, turn := range [][2]string{{"a", "0 []"}, {"b", "2 [a]"}, {"c", "4 [a b]"}, {"d", "6 [b c]"}, {"e", "8 [c d]"}} {
		bot.Say("ann", turn[0])
		expectReply(t, bot, "ann", turn[1])
	}
	bot.request("GET", "/v1/conversations/ann", "").expect(t, http.StatusOK, "left out 2 memory item(s)")
}

func TestAnAgentOnNATSGetsTheNewestMemoriesThatFitAPayload(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Quiet: atOnce, ModelKind: "nats"})
	must(bot.js.Conn().Subscribe("turngate.agent.draft", func(msg *nats.Msg) {
		var request struct {
			Text    string
			History []responder.Message
		}
		testkit.OK(t, json.Unmarshal(msg.Data, &request))
		shown := fmt.Sprint(len(request.History), " ")
		for _, memory := range memoriesIn(responder.Turn{History: request.History}) {
			shown += memory[:1]
		}
		testkit.OK(t, msg.Respond(fmt.Appendf(nil, `{"text": %q, "memory": %q}`, shown, strings.Repeat(request.Text, 250_000))))
	}))
	testkit.OK(t, bot.js.Conn().Flush())
	for _, text := range []string{"a", "b", "c", "d", "e"} {
		bot.Say("ann", text)
		bot.Reply("ann")
	}
	bot.Say("ann", "f")
	expectReply(t, bot, "ann", "10 bcde")
}

func TestAPromptLeavesOutASilence(t *testing.T) {
	t.Parallel()
	turn := responder.Turn{
		History: []responder.Message{{Role: responder.User, Text: "b"}, {Role: responder.Assistant, Memory: []byte("1")}},
		Pending: []responder.Message{{Text: "a", Later: 2}, {Text: "c"}},
	}
	expectPrompt(t, turn, "user: a\nb\nc")
}
