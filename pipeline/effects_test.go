package pipeline_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func answering(text string, effects responder.Effects) (responder.Answer, error) {
	return responder.Answer{Text: text, Effects: &effects}, nil
}

func appending(path, line string) *gate.Commit {
	return &gate.Commit{Writes: []gate.Write{{Operation: gate.OpAppend, Path: path, Content: []byte(line)}}}
}

func (b *testBot) holds(path, want string) {
	b.t.Helper()
	if doc, err := b.Gate().Get(b.t.Context(), path); err != nil || string(doc.Content) != want {
		b.t.Errorf("%s holds %q, %v; want %q", path, doc.Content, err, want)
	}
}

func TestTwentyPeopleAskForThreeSeats(t *testing.T) {
	t.Parallel()
	var bot *testBot
	bot = start(t, pipeline.Config{Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		seats, err := bot.Gate().Get(ctx, "seats")
		if err != nil || strings.Count(string(seats.Content), "\n") == 3 {
			return responder.Answer{Text: "full"}, err
		}
		time.Sleep(20 * time.Millisecond)
		commit := appending("seats", turn.Conversation+"\n")
		commit.Writes[0].Base = seats.Version
		return answering("yours", responder.Effects{Commit: commit})
	})})
	must(bot.Gate().Create(t.Context(), "seats", nil, gate.Options{}))
	for i := range 20 {
		bot.Say(fmt.Sprint("p", i), "a seat, please")
	}
	told := map[string]bool{}
	for i := range 20 {
		if person := fmt.Sprint("p", i); bot.Reply(person).Text == "yours" {
			told[person] = true
		}
	}
	seated := strings.Fields(string(must(bot.Gate().Get(t.Context(), "seats")).Content))
	if len(seated) != 3 || len(told) != 3 || !told[seated[0]] || !told[seated[1]] || !told[seated[2]] {
		t.Errorf("%v were told, and %v have seats", told, seated)
	}
}

func TestADiscardedDraftLeavesNoEffect(t *testing.T) {
	t.Parallel()
	drafting := make(chan struct{}, 1)
	bot := start(t, pipeline.Config{Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		if turn.Text() == "two" {
			drafting <- struct{}{}
			<-ctx.Done()
		}
		state, _ := json.Marshal(turn.Text())
		return answering("had "+string(turn.State), responder.Effects{State: state, Commit: appending("log", turn.Text()+";")})
	})})
	must(bot.Gate().Create(t.Context(), "log", nil, gate.Options{}))
	bot.Say("ann", "two")
	testkit.Receive(t, drafting)
	bot.Say("ann", "four")
	expectReply(t, bot, "ann", "had ")
	bot.holds("log", "two\nfour;")
	timeline := bot.request("GET", "/v1/conversations/ann", "")
	for _, shown := range []string{`"agent_state":"two\nfour"`, `"summary":"append log"`, "committed documents, stored state"} {
		timeline.expect(t, http.StatusOK, shown)
	}
	bot.Say("ann", "more")
	expectReply(t, bot, "ann", `had "two\nfour"`)
	must(bot.Producer().Reset(t.Context(), "ann"))
	bot.Say("ann", "again")
	expectReply(t, bot, "ann", "had ")
	settled(t, bot.js)
	testkit.OK(t, bot.Admin().Erase(t.Context(), "ann"))
	bot.Say("ann", "anew")
	expectReply(t, bot, "ann", "had ")
}

func TestACommitCostsWhatItsDraftDid(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		commit := &gate.Commit{Writes: []gate.Write{{Operation: gate.OpCreate, Path: turn.Text()}}}
		if turn.Text() == "reported" {
			commit.Tokens = new(2)
		}
		return responder.Answer{Text: "ok", Usage: &responder.Usage{Input: 7, Output: 3}, Effects: &responder.Effects{Commit: commit}}, nil
	})})
	for path, want := range map[string]string{"unreported": `"tokens":10,`, "reported": `"tokens":2,`} {
		bot.Say("ann", path)
		bot.Reply("ann")
		bot.request("GET", "/v1/log/"+path, "").expect(t, http.StatusOK, want)
	}
}

func TestAStateIsStoredOnlyWhenItChanges(t *testing.T) {
	t.Parallel()
	state := json.RawMessage(`"` + strings.Repeat("s", 10_000) + `"`)
	config := pipeline.Config{DataDir: t.TempDir(), Quiet: atOnce, Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		return answering(fmt.Sprint(len(turn.State)), responder.Effects{State: map[string]json.RawMessage{"keep": state, "forget": []byte("null")}[turn.Text()]})
	})}
	bot := start(t, config)
	for _, text := range []string{"keep", "1", "2", "3"} {
		bot.Say("ann", text)
		bot.Reply("ann")
	}
	if outcomes := recorded[journal.Outcome](t, bot.js, "ann"); outcomes[3].State != nil {
		t.Errorf("the last outcome repeats the state")
	}
	testkit.OK(t, bot.Close())
	bot = start(t, config)
	bot.Say("ann", "forget")
	expectReply(t, bot, "ann", fmt.Sprint(len(state)))
	bot.Say("ann", "4")
	expectReply(t, bot, "ann", "0")
}

func TestARefusedCommitIsDraftedAgainOnlySoOften(t *testing.T) {
	t.Parallel()
	var drafts atomic.Int32
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		stale := responder.Effects{State: []byte("1"), Commit: &gate.Commit{DependsOn: []gate.Dependency{{Path: "stock"}}}}
		switch turn.Text() {
		case "mend":
			if len(turn.Refusal) > 0 {
				return responder.Answer{Text: fmt.Sprint(turn.Refusal[0].Path, " ", turn.Refusal[0].Reason, " ", len(turn.State))}, nil
			}
		case "claim":
			testkit.OK(t, turn.Claim(ctx))
		case "why":
			return responder.Answer{Text: fmt.Sprint(turn.Previous.Claimed, " ", turn.Previous.Refusal[0].Path)}, nil
		}
		drafts.Add(1)
		return answering("in stock", stale)
	})})
	must(bot.Gate().Create(t.Context(), "stock", nil, gate.Options{}))
	bot.Say("ann", "mend")
	expectReply(t, bot, "ann", "stock exists 0")
	for text, want := range map[string]int32{"insist": limits.Refusals, "claim": 1} {
		drafts.Store(0)
		bot.Say(text, text)
		settled(t, bot.js)
		bot.Say(text, "why")
		if expectReply(t, bot, text, fmt.Sprint(text == "claim", " stock")); drafts.Load() != want {
			t.Errorf("%s had %d drafts", text, drafts.Load())
		}
	}
}

func TestAHandoverIsSentAndStaffGoOn(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		if turn.Text() == "a person!" {
			return answering("A colleague will answer.", responder.Effects{Pause: &responder.Pause{}})
		}
		var said []string
		for _, m := range turn.History {
			said = append(said, string(m.Role)+": "+m.Text)
		}
		return responder.Answer{Text: strings.Join(said, "; ")}, nil
	})})
	bot.Say("ann", "a person!")
	expectReply(t, bot, "ann", "A colleague will answer.")
	bot.Say("ann", "hello?")
	for range 2 {
		bot.request("POST", "/v1/conversations/ann/say", `{"id": 1, "role": "staff", "text": "Sam here", "buttons": [{"id": "a", "title": "A"}]}`).expect(t, http.StatusAccepted, `"id":"1"`)
	}
	if reply := expectReply(t, bot, "ann", "Sam here"); reply.Role != responder.Staff || len(reply.Buttons) != 1 || reply.Answers[0] != "1" {
		t.Errorf("got %+v", reply)
	}
	must(bot.Producer().Resume(t.Context(), "ann"))
	bot.Say("ann", "thanks")
	expectReply(t, bot, "ann", "user: a person!; assistant: A colleague will answer.; user: hello?; staff: Sam here")
	for _, body := range []string{`{"text": "x"}`, `{"role": "user", "text": "x"}`, `{"role": "staff"}`, `{"role": "staff", "text": "x", "buttons": [{}]}`} {
		bot.request("POST", "/v1/conversations/ann/say", body).expect(t, http.StatusBadRequest, "")
	}
}

func TestASayWaitsForItsTurnAndHidesNoMessageFromIt(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	bot := start(t, pipeline.Config{Model: model, Quiet: atOnce})
	bot.Say("ann", "one")
	first := model.next(t, "one")
	must(bot.Producer().Say(t.Context(), "ann", ingest.Saying{Role: responder.Assistant, Text: "shipped"}))
	bot.Say("ann", "two")
	testkit.Receive(t, first.cancelled)
	model.next(t, "one\ntwo").answer("1 and 2")
	if reply := expectReply(t, bot, "ann", "1 and 2"); reply.Overtaken {
		t.Errorf("got %+v", reply)
	}
	expectReply(t, bot, "ann", "shipped")
	bot.Say("ann", "three")
	expectPrompt(t, model.next(t, "three").Turn, "user: one\ntwo", "assistant: 1 and 2\nshipped", "user: three")
}

func TestAWakeUpComesOnceUnlessItIsCalledOff(t *testing.T) {
	t.Parallel()
	const after = 3 * time.Second
	config := pipeline.Config{DataDir: t.TempDir(), Quiet: atOnce, Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		switch {
		case turn.Wake != nil:
			return responder.Answer{Text: fmt.Sprint(turn.Wake.Note, " ", len(turn.Pending), " ", len(turn.History))}, nil
		case turn.Text() == "remind me":
			return answering("I will.", responder.Effects{Wake: &responder.Wake{After: after, Note: "now"}})
		}
		return responder.Answer{}, nil
	})}
	bot, ctx := start(t, config), t.Context()
	callOffs := map[string]func(string) error{
		"written": func(c string) error { return errorOf(bot.Send(ctx, c, ingest.Message{Text: "never mind"})) },
		"stopped": func(c string) error { return errorOf(bot.Producer().Stop(ctx, c)) },
		"paused":  func(c string) error { return errorOf(bot.Producer().Pause(ctx, c, time.Millisecond)) },
		"erased":  func(c string) error { return bot.Admin().Erase(ctx, c) },
	}
	for conversation, callOff := range callOffs {
		bot.Say(conversation, "remind me")
		bot.Reply(conversation)
		testkit.OK(t, callOff(conversation))
	}
	must(bot.Send(ctx, "ann", ingest.Message{Text: "remind me", Metadata: []byte(`{"chat":7}`)}))
	bot.Reply("ann")
	settled(t, bot.js)
	testkit.OK(t, bot.Close())

	bot = start(t, config)
	if reply := expectReply(t, bot, "ann", "now 0 2"); string(reply.Metadata) != `{"chat":7}` {
		t.Errorf("got %+v", reply)
	}
	testkit.Eventually(t, "the alarms to go", func() bool {
		_, err := must(bot.js.Stream(ctx, "TURNGATE_CHAT")).GetLastMsgForSubject(ctx, "turngate.chat.alarm.*")
		return err != nil
	})
	settled(t, bot.js)
	for _, conversation := range []string{"ann", "written", "stopped", "paused", "erased"} {
		if len(bot.unread(conversation)) > 0 {
			t.Errorf("%s was woken", conversation)
		}
	}
}

func TestAnAgentsEffectsAndExtras(t *testing.T) {
	t.Parallel()
	for _, k := range kinds[2:] {
		bot := k.start(t, pipeline.Config{Quiet: atOnce, FailureText: new("failed")}, func(_ context.Context, request string) (int, string) {
			var asked struct {
				Text    string
				State   json.RawMessage
				Refusal *struct{ Path, Detail string }
			}
			if testkit.OK(t, json.Unmarshal([]byte(request), &asked)); asked.Refusal != nil || asked.Text == "recall" {
				return http.StatusOK, fmt.Sprintf(`{"text": %q}`, fmt.Sprint(string(asked.State), asked.Refusal != nil && asked.Refusal.Path == "booked"))
			}
			return http.StatusOK, asked.Text
		})
		const booking = `{"text": "ok", "effects": {"state": {"n": 4}, "commit": {"writes": [{"op": "create", "path": "booked", "content": "4"}]}}}`
		for _, c := range [][2]string{
			{booking, `ok {}`},
			{booking, `{"n":4}true {}`},
			{`{"text": "ok", "buttons": [{"id": "a", "title": "A"}], "data": {"n": 1}}`, `ok {"buttons":[{"id":"a","title":"A"}],"data":{"n":1}}`},
			{`{"text": "ok", "buttons": "mine", "attachments": [7], "template": 1}`, `failed {}`},
			{`{"text": "ok", "buttons": [{"id": "untitled"}]}`, `failed {}`},
			{`{"text": "", "attachments": [{"type": "application/pdf"}]}`, `failed {}`},
			{`{"text": "Your invoice.", "attachments": [{"type": "application/pdf"}]}`, `failed {}`},
			{`{"text": "ok", "effects": ["confetti"]}`, `failed {}`},
			{`{"text": "ok", "effects": {"state": 1, "wake": {"after": "soon"}}}`, `failed {}`},
			{`{"text": "ok", "effects": {"commit": {"dependsOn": []}}}`, `failed {}`},
			{"recall", `{"n":4}false {}`},
		} {
			bot.Say("ann", c[0])
			if reply := bot.Reply("ann"); reply.Text+" "+string(must(json.Marshal(reply.Extras))) != c[1] {
				t.Errorf("%s: %s got %+v", k.name, c[0], reply)
			}
		}
		if _, err := bot.Gate().Get(t.Context(), "booked"); errors.Is(err, gate.ErrNotFound) {
			t.Error(err)
		}
	}
}
