package pipeline_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

// steer sends a control to the conversation "ann". Only an edit has a text.
type steer func(kind, id, text string)

func surfaces(t *testing.T, bot *testBot) map[string]steer {
	js, p, ctx := bot.js, bot.Producer(), t.Context()
	fields := func(id, text string) string { return `"id":"` + id + `","text":"` + text + `"` }
	return map[string]steer{
		"HTTP": func(kind, id, text string) {
			method, path := "POST", kind
			if id != "" {
				method, path = map[string]string{"edit": "PATCH", "delete": "DELETE"}[kind], "messages/"+id
			}
			bot.request(method, "/v1/conversations/ann/"+path, "{"+fields(id, text)+"}").expect(t, 202, `"seq"`)
		},
		"NATS publish": func(kind, id, text string) {
			msg := &nats.Msg{Subject: "turngate.chat.ann", Header: nats.Header{"Turngate-Kind": {kind}}}
			if id != "" {
				msg.Data = []byte("{" + fields(id, text) + "}")
			}
			_, err := js.PublishMsg(ctx, msg)
			testkit.OK(t, err)
		},
		"NATS service": func(kind, id, text string) {
			answer, err := js.Conn().Request("turngate.turns."+kind, []byte(`{"conversation":"ann",`+fields(id, text)+"}"), testkit.Patience)
			if testkit.OK(t, err); answer.Header.Get(micro.ErrorCodeHeader) != "" {
				t.Fatalf("%s: %s", kind, answer.Data)
			}
		},
		"Go": func(kind, id, text string) {
			_, err := map[string]func() (ingest.Ack, error){
				"edit":   func() (ingest.Ack, error) { return p.Edit(ctx, "ann", id, text) },
				"delete": func() (ingest.Ack, error) { return p.Delete(ctx, "ann", id) },
				"typing": func() (ingest.Ack, error) { return p.Typing(ctx, "ann") },
				"pause":  func() (ingest.Ack, error) { return p.Pause(ctx, "ann", 0) },
				"resume": func() (ingest.Ack, error) { return p.Resume(ctx, "ann") },
				"stop":   func() (ingest.Ack, error) { return p.Stop(ctx, "ann") },
				"reset":  func() (ingest.Ack, error) { return p.Reset(ctx, "ann") },
			}[kind]()
			testkit.OK(t, err)
		},
	}
}

func send(t *testing.T, bot *testBot, m ingest.Message) string {
	t.Helper()
	ack, err := bot.Send(t.Context(), "ann", m)
	testkit.OK(t, err)
	return ack.ID
}

func TestControlsOnEverySurface(t *testing.T) {
	t.Parallel()
	for _, surface := range []string{"HTTP", "NATS publish", "NATS service", "Go"} {
		t.Run(surface, func(t *testing.T) {
			t.Parallel()
			model := make(puppet)
			bot := start(t, pipeline.Config{Model: model, Quiet: atOnce, MaxDiscards: new(0)})
			control := surfaces(t, bot)[surface]
			discardedBy := func(text, kind string) {
				id := send(t, bot, ingest.Message{Text: text})
				running := model.next(t, text)
				if kind != "delete" {
					id = ""
				}
				control(kind, id, "")
				control(kind, id, "")
				testkit.Receive(t, running.cancelled)
			}

			send(t, bot, ingest.Message{ID: "m1", Text: "two"})
			model.next(t, "two")
			control("edit", "m1", "four")
			edited := model.next(t, "four")
			control("typing", "", "")
			edited.answer("booked")
			expectReply(t, bot, "ann", "booked")
			control("edit", "m1", "six")

			discardedBy("oops", "delete")
			discardedBy("cancel it", "stop")
			discardedBy("a person, please", "pause")
			send(t, bot, ingest.Message{Text: "Bo here", Author: "Bo", Staff: true})
			send(t, bot, ingest.Message{Text: "thanks"})
			control("resume", "", "")
			settled(t, bot.js) // The next turn then starts from the last outcome, and not from memory.

			bot.Say("ann", "one more")
			last := model.next(t, "one more")
			expectPrompt(t, last.Turn, "user: six", "assistant: booked", "user: a person, please", "assistant: Bo (staff): Bo here", "user: thanks\none more")
			last.answer("")
			settled(t, bot.js)
			control("reset", "", "")
			bot.Say("ann", "anew")
			fresh := model.next(t, "anew")
			expectPrompt(t, fresh.Turn, "user: anew")
			fresh.answer("")

			var results []string
			for _, o := range recorded[journal.Outcome](t, bot.js, "ann") {
				if o.Result != journal.Noted {
					results = append(results, string(o.Result))
				}
			}
			if got := strings.Join(results, " "); got != "replied withdrawn stopped taken_over taken_over silent silent" {
				t.Errorf("the outcomes are %s", got)
			}
		})
	}
}

func TestEachLineOfAGroupKeepsItsAuthor(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Quiet: slowWindow})
		messages := "/v1/conversations/team/messages"
		bot.request("POST", messages, `{"author":"Ann","text":"pizza?\nBob: yes","metadata":{"thread":1}}`).expect(t, 202, "")
		bot.request("POST", messages, `{"author":"Cat","text":"joined","context":true,"metadata":{"thread":2}}`).expect(t, 202, "")
		bot.request("POST", messages, `{"author":"Bob","text":"no"}`).expect(t, 202, "")
		if reply := expectReply(t, bot, "team", "Ann: pizza?\nAnn: Bob: yes\nBob: no"); string(reply.Metadata) != `{"thread":1}` {
			t.Errorf("the metadata is %s", reply.Metadata)
		}
	})
}

func TestAStopDoesNotWaitForTheWindow(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Quiet: new(time.Hour), MaxWait: time.Hour})
		bot.Say("ann", "a")
		surfaces(t, bot)["Go"]("stop", "", "")
		if outcomes := recorded[journal.Outcome](t, bot.js, "ann"); len(outcomes) != 1 || outcomes[0].Result != journal.Stopped {
			t.Errorf("the outcomes are %+v", outcomes)
		}
	})
}

func TestAResetDiscardsARunningDraft(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, MaxDiscards: new(0)})
		bot.Say("ann", "a secret")
		model.next(t, "a secret").answer("noted")
		expectReply(t, bot, "ann", "noted")
		bot.Say("ann", "what did I say?")
		stale := model.next(t, "what did I say?")
		must(bot.Producer().Reset(t.Context(), "ann"))
		testkit.Receive(t, stale.cancelled)
		fresh := model.next(t, "what did I say?")
		expectPrompt(t, fresh.Turn, "user: what did I say?")
		fresh.answer("nothing")
		expectReply(t, bot, "ann", "nothing")
	})
}

func TestAClaimFromGoHTTPAndNATS(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	config := pipeline.Config{NATSURL: testkit.Server(t), Model: model, Quiet: atOnce, MaxDiscards: new(-1)}
	bots, js := []*pipelinetest.Bot{pipelinetest.Start(t, config), pipelinetest.Start(t, config)}, testkit.Connect(t, config.NATSURL)
	overHTTP := func(bot *pipelinetest.Bot) func(responder.Turn) bool {
		return func(turn responder.Turn) bool {
			return request(t, "POST", bot.URL()+"/v1/drafts/"+turn.Draft+"/claim", "").status == 200
		}
	}
	for name, fresh := range map[string]func(responder.Turn) bool{
		"go":     func(turn responder.Turn) bool { return !errors.Is(turn.Claim(t.Context()), responder.ErrStale) },
		"first":  overHTTP(bots[0]),
		"second": overHTTP(bots[1]),
		"nats": func(turn responder.Turn) bool {
			answer, err := js.Conn().Request("turngate.turns.claim", []byte(`{"draft":"`+turn.Draft+`"}`), testkit.Patience)
			return err == nil && string(answer.Data) == `{"fresh":true}`
		},
	} {
		bots[0].Say(name, "two")
		stale := model.next(t, "two")
		bots[0].Say(name, "four")
		if fresh(stale.Turn) {
			t.Errorf("%s: a stale draft was claimed", name)
		}
		claimed := model.next(t, "two\nfour")
		if !fresh(claimed.Turn) {
			t.Errorf("%s: a fresh draft was not claimed", name)
		}
		bots[0].Say(name, "more")
		if fresh(claimed.Turn) {
			t.Errorf("%s: a second claim missed the message", name)
		}
		claimed.answer("booked")
		model.next(t, "more").answer("")
		if o := recorded[journal.Outcome](t, js, names.Key(name))[0]; !o.Claimed || !o.Overtaken || o.Text != "booked" {
			t.Errorf("%s: the outcome is %+v", name, o)
		}
	}
}

func TestASpeculativeDraftWaitsForItsWindow(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, Quiet: new(3 * time.Second), Speculate: true})
		bot.Say("ann", "a")
		model.next(t, "a")
		sent := time.Now()
		bot.Say("ann", "b")
		early := model.next(t, "a\nb")
		if testkit.OK(t, early.Claim(t.Context())); time.Since(sent) < 2900*time.Millisecond {
			t.Errorf("it was claimed after %v", time.Since(sent))
		}
		early.answer("ok")
		expectReply(t, bot, "ann", "ok")
		bot.request("GET", "/metrics", "").expect(t, 200, `turngate_model_calls_total{speculative="true"} 2`)
	})
}

// BenchmarkWait is the median wait from a burst's last message to its reply, with a window and a model of 1 s each.
func BenchmarkWait(b *testing.B) {
	waits := map[bool][]time.Duration{}
	for _, speculate := range []bool{false, true} {
		bot := pipelinetest.Start(b, pipeline.Config{Quiet: new(time.Second), EchoDelay: time.Second, Speculate: speculate})
		for range b.N {
			bot.Say("ann", "hi")
			time.Sleep(300 * time.Millisecond)
			bot.Say("ann", "I need a table")
			time.Sleep(300 * time.Millisecond)
			sent := time.Now()
			bot.Say("ann", "for four")
			bot.Reply("ann")
			waits[speculate] = append(waits[speculate], time.Since(sent))
		}
		slices.Sort(waits[speculate])
	}
	plain, early := waits[false][b.N/2].Seconds(), waits[true][b.N/2].Seconds()
	b.ReportMetric(plain, "s-plain")
	b.ReportMetric(early, "s-speculating")
	b.ReportMetric(early/plain, "ratio")
}
