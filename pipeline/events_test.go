package pipeline_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

type observed struct {
	ID, Type, Conversation string
	Seq                    uint64
	Message                struct{ Text string }
	Reply                  responder.Reply
	body                   string
}

func (e observed) String() string {
	return strings.TrimSpace(e.Type + " " + e.Message.Text + e.Reply.Text)
}

// observer checks each event's signature, and keeps those that it takes, without repeats.
type observer struct {
	t      *testing.T
	url    string
	down   atomic.Bool
	misses atomic.Int32 // posts that came while it was down

	mu    sync.Mutex
	seen  map[string]bool
	taken map[string]chan observed
}

// startObserver takes the events for which status, unless it is nil, returns a 200.
func startObserver(t *testing.T, status func(*http.Request, observed) int) *observer {
	o := &observer{t: t, seen: map[string]bool{}, taken: map[string]chan observed{}}
	verifier := must(standardwebhooks.NewWebhook(webhookSecret))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // Its worker has stopped.
		}
		e := observed{body: string(body)}
		if err := errors.Join(verifier.Verify(body, r.Header), json.Unmarshal(body, &e)); err != nil || r.Header.Get("webhook-id") != e.ID {
			t.Errorf("a bad post %s: %v", body, err)
		}
		code := http.StatusOK
		if o.down.Load() {
			code = http.StatusServiceUnavailable
			o.misses.Add(1)
		} else if status != nil {
			code = status(r, e)
		}
		if code == http.StatusOK {
			o.take(e)
		}
		w.WriteHeader(code)
	}))
	t.Cleanup(server.Close)
	o.url = server.URL
	return o
}

func (o *observer) take(e observed) {
	unread := o.unread(e.Conversation)
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.seen[e.ID] {
		o.seen[e.ID] = true
		unread <- e
	}
}

func (o *observer) unread(conversation string) chan observed {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.taken[conversation] == nil {
		o.taken[conversation] = make(chan observed, 100)
	}
	return o.taken[conversation]
}

func (o *observer) watching(config pipeline.Config) pipeline.Config {
	config.EventsURL, config.WebhookSecret, config.Quiet = o.url, webhookSecret, atOnce
	return config
}

// expect takes a conversation's next events, and returns the last of them.
func (o *observer) expect(conversation string, want ...string) (e observed) {
	o.t.Helper()
	for _, summary := range want {
		if e = testkit.Receive(o.t, o.unread(conversation)); e.String() != summary {
			o.t.Fatalf("got %s, want %q", e.body, summary)
		}
	}
	return e
}

func (o *observer) awaitMiss() {
	o.t.Helper()
	testkit.Eventually(o.t, "a post to be refused", func() bool { return o.misses.Load() > 0 })
}

func (e observed) has(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(e.body, part) {
			t.Errorf("%s lacks %s", e.body, part)
		}
	}
}

func TestAnObserverFollowsAHandover(t *testing.T) {
	t.Parallel()
	o, ctx := startObserver(t, nil), t.Context()
	bot := start(t, o.watching(pipeline.Config{Model: responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
		extras := responder.Extras{Buttons: []responder.Button{{ID: "wait", Title: "OK"}}, Data: []byte(`{"queue":2}`)}
		return responder.Answer{Text: "Sam will answer.", Extras: &extras, Effects: &responder.Effects{Pause: &responder.Pause{For: time.Hour}}}, nil
	})}))
	must(bot.Send(ctx, "ann", ingest.Message{ID: "m1", Text: "a person!", Metadata: []byte(`{"chat":7}`)}))
	o.expect("ann", "message a person!").has(t, `"id":"m1"`, `"metadata":{"chat":7}`)
	told := o.expect("ann", "reply Sam will answer.")
	if sent := must(json.Marshal(bot.Reply("ann"))); string(sent) != string(must(json.Marshal(told.Reply))) || told.Seq != told.Reply.Seq {
		t.Errorf("the receiver got %s, and the observer %s", sent, told.body)
	}
	told.has(t, `"buttons":[{"id":"wait","title":"OK"}]`, `"data":{"queue":2}`)
	o.expect("ann", "pause").has(t, `"by":"agent"`, `"until":`)

	must(bot.Send(ctx, "ann", ingest.Message{ID: "m2", Text: "helo?"}))
	must(bot.Producer().Edit(ctx, "ann", "m2", "hello?"))
	o.expect("ann", "message helo?", "edit hello?")
	must(bot.Producer().Delete(ctx, "ann", "m2"))
	must(bot.Producer().Say(ctx, "ann", ingest.Saying{Role: responder.Staff, Text: "Sam here"}))
	o.expect("ann", "delete", "reply Sam here").has(t, `"role":"staff"`)
	must(bot.Producer().Resume(ctx, "ann"))
	must(bot.Producer().Pause(ctx, "ann", 0))
	o.expect("ann", "resume", "pause").has(t, `"pause":{"by":"control"}`)
}

func TestAnObserverIsToldOfFailuresAndTranscripts(t *testing.T) {
	t.Parallel()
	o := startObserver(t, nil)
	transcriber, _ := startTranscriber(t)
	bot := start(t, o.watching(pipeline.Config{
		ModelRetryFor: new(time.Duration(0)), FailureText: new("Sorry."), TranscribeURL: transcriber, TranscribeAPIKey: "sk-ears",
		Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
			if turn.Conversation == "bob" {
				return responder.Answer{}, errors.New("no idea")
			}
			return responder.Answer{Text: "unsendable"}, nil
		}),
		Receiver: responder.ReceiverFunc(func(_ context.Context, reply responder.Reply) error {
			if reply.Failed {
				return nil
			}
			return responder.Permanent(errors.New("blocked"))
		}),
	}))
	bot.Say("bob", "why?")
	o.expect("bob", "message why?", "failure").has(t, `"stage":"turn"`, "no idea")
	o.expect("bob", "reply Sorry.").has(t, `"failed":true`)
	attach(t, bot.Pipeline, voice("for two"))
	turn := o.expect("ann", "message", "transcript for two", "reply unsendable").Reply.Turn
	o.expect("ann", "failure").has(t, `"stage":"delivery"`, `"result":"failed"`, "blocked", turn)
}

func TestAnObserverThatHangsHoldsUpNoTurnAndMissesNothingOverARestart(t *testing.T) {
	t.Parallel()
	var recovered atomic.Bool
	hanging := make(chan struct{}, 1)
	o := startObserver(t, func(r *http.Request, _ observed) int {
		if recovered.Load() {
			return http.StatusOK
		}
		hanging <- struct{}{}
		<-r.Context().Done()
		return http.StatusGatewayTimeout
	})
	config := o.watching(pipeline.Config{DataDir: t.TempDir(), DeliveryTimeout: time.Hour, LeaseTTL: 2 * time.Second})
	bot := start(t, config)
	for _, text := range []string{"1", "2", "3"} {
		bot.Say("ann", text)
		expectReply(t, bot, "ann", text)
	}
	testkit.Receive(t, hanging)
	recovered.Store(true)
	settled(t, bot.js)
	testkit.Eventually(t, "a backlog of nine", func() bool { // The usage's note counts too, until the relay has passed it.
		return strings.Contains(bot.request("GET", "/metrics", "").body, "turngate_event_backlog 9\n")
	})
	testkit.OK(t, bot.Close())

	start(t, config).Say("ann", "4")
	o.expect("ann", "message 1", "reply 1", "message 2", "reply 2", "message 3", "reply 3", "message 4", "reply 4")
}

func TestARefusedEventHoldsUpOnlyItsConversationUntilItIsDeclined(t *testing.T) {
	t.Parallel()
	var declining atomic.Bool
	var refusals atomic.Int32
	o := startObserver(t, func(_ *http.Request, e observed) int {
		switch {
		case e.String() != "message poison":
			return http.StatusOK
		case declining.Load():
			return http.StatusGone
		}
		refusals.Add(1)
		return http.StatusBadRequest
	})
	bot := start(t, o.watching(pipeline.Config{}))
	bot.Say("ann", "poison")
	bot.Reply("ann")
	bot.Say("bob", "hi")
	o.expect("bob", "message hi", "reply hi")
	testkit.Eventually(t, "the event to be retried", func() bool { return refusals.Load() > 1 })
	if len(o.unread("ann")) > 0 {
		t.Fatal("a later event has overtaken the refused one")
	}
	declining.Store(true)
	o.expect("ann", "reply poison")
	bot.request("GET", "/metrics", "").expect(t, http.StatusOK, `turngate_event_posts_total{result="declined"} 1`)
}

func TestAnErasureTakesThePlaceOfTheEventsThatWait(t *testing.T) {
	t.Parallel()
	var erased atomic.Bool
	o := startObserver(t, func(_ *http.Request, e observed) int {
		if !erased.Load() || strings.Contains(e.body, "secret") { // One such post may have been under way.
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})
	bot, ctx := start(t, o.watching(pipeline.Config{})), t.Context()
	bot.Say("ann", "secret")
	bot.Reply("ann")
	testkit.OK(t, bot.Admin().Erase(ctx, "ann"))
	if n := must(bot.Admin().Status(ctx)).Conversations; n != 0 {
		t.Errorf("%d conversations are counted", n)
	}
	bot.Say("ann", "anew")
	erased.Store(true)
	o.expect("ann", "erasure", "message anew", "reply anew")
	if _, err := must(bot.js.Stream(ctx, "TURNGATE_CHAT")).GetLastMsgForSubject(ctx, "turngate.chat.events.erasure"); !errors.Is(err, jetstream.ErrMsgNotFound) {
		t.Errorf("looking for the erasure gave %v", err)
	}
}

func TestEventsStayInOrderAsWorkersComeAndGo(t *testing.T) {
	t.Parallel()
	const conversations = 6
	o := startObserver(t, nil)
	config := o.watching(pipeline.Config{NATSURL: testkit.Server(t), LeaseTTL: 2 * time.Second})
	first := pipelinetest.Start(t, config)
	write := func(bot *pipelinetest.Bot, text string) {
		for i := range conversations {
			must(bot.Send(t.Context(), strconv.Itoa(i), ingest.Message{Text: text, Context: true}))
		}
	}
	o.down.Store(true)
	write(first, "a")
	o.awaitMiss()
	second, third := pipelinetest.Start(t, config), pipelinetest.Start(t, config)
	write(second, "b")
	testkit.OK(t, first.Close())
	write(third, "c")
	o.down.Store(false)
	write(second, "d")
	for i := range conversations {
		o.expect(strconv.Itoa(i), "message a", "message b", "message c", "message d")
	}
}

func TestEventsThatADeadWorkerHeldComeFirst(t *testing.T) {
	t.Parallel()
	o, ctx := startObserver(t, nil), t.Context()
	config := o.watching(pipeline.Config{NATSURL: testkit.Server(t), LeaseTTL: 2 * time.Second})
	testkit.OK(t, pipelinetest.Start(t, config).Close())
	js := testkit.Connect(t, config.NATSURL)
	producer := must(ingest.NewProducer(js, ""))
	for _, text := range []string{"held", "new"} {
		must(producer.Send(ctx, "ann", ingest.Message{Text: text, Context: true}))
	}
	// The test takes the first entry, and never acknowledges it.
	must(must(js.Consumer(ctx, "TURNGATE_CHAT", "events")).Next(jetstream.FetchMaxWait(testkit.Patience)))
	pipelinetest.Start(t, config)
	o.expect("ann", "message held", "message new")
}

func TestAReplyThatReachedThePersonIsHistoryWhateverTheWebhookSays(t *testing.T) {
	t.Parallel()
	telegram := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"ok":true,"result":{}}`) }))
	t.Cleanup(telegram.Close)
	url, posts := startWebhook(t)
	o, model := startObserver(t, nil), make(puppet)
	config := o.watching(pipeline.Config{
		DataDir: t.TempDir(), Model: model, WebhookURL: url,
		TelegramToken: "1:token", TelegramWebhookSecret: "secret", TelegramAPIURL: telegram.URL,
	})
	write := func(bot *testBot, n int, text string) call {
		update := fmt.Sprintf(`{"update_id": %d, "message": {"message_id": %[1]d, "chat": {"id": 7, "type": "private"}, "from": {"id": 7}, "text": %q}}`, n, text)
		bot.request("POST", "/channels/telegram", update, "X-Telegram-Bot-Api-Secret-Token", "secret").expect(t, http.StatusOK, "")
		return model.next(t, text)
	}
	bot := start(t, config)
	first := write(bot, 1, "a")
	first.answer("A")
	testkit.Receive(t, posts).status <- http.StatusGone
	o.expect(first.Conversation, "message a", "reply A", "failure").has(t, `"heard":true`, "410")
	second := write(bot, 2, "b")
	expectPrompt(t, second.Turn, "user: a", "assistant: A", "user: b")

	// This time the 410 answers a retry, and the next turn reads the history from storage.
	second.answer("B")
	testkit.Receive(t, posts).status <- http.StatusBadGateway
	testkit.Receive(t, posts).status <- http.StatusGone
	settled(t, bot.js)
	testkit.OK(t, bot.Close())
	expectPrompt(t, write(start(t, config), 3, "c").Turn, "user: a", "assistant: A", "user: b", "assistant: B", "user: c")
}

func TestAnErasureIsKeptOnlyWhileThereIsAnObserver(t *testing.T) {
	t.Parallel()
	o, ctx := startObserver(t, nil), t.Context()
	config := pipeline.Config{DataDir: t.TempDir()}
	testkit.OK(t, start(t, o.watching(config)).Close())
	bot := start(t, config)
	chat := must(bot.js.Stream(ctx, "TURNGATE_CHAT"))
	isKept := func() bool { return errorOf(chat.GetLastMsgForSubject(ctx, "turngate.chat.events.erasure")) == nil }
	if testkit.OK(t, bot.Admin().Erase(ctx, "ann")); !isKept() {
		t.Error("the erasure does not wait for the observer to come back")
	}
	testkit.OK(t, chat.DeleteConsumer(ctx, "events"))
	testkit.OK(t, journal.Log{JetStream: bot.js, Namespace: names.Default}.Prune(ctx, time.Unix(1, 0), 0))
	if testkit.OK(t, bot.Admin().Erase(ctx, "bob")); isKept() {
		t.Error("an erasure is kept for nobody")
	}
}

func TestTheObserversDocumentedPermissionsAreEnough(t *testing.T) {
	t.Parallel()
	const turns = `"$JS.ACK.TURNGATE_CHAT.responder.>",`
	const events = `"turngate.chat.events.erasure", "$JS.ACK.TURNGATE_CHAT.events.>", "$JS.ACK.*.*.TURNGATE_CHAT.events.>",`
	node := configured(t, "", strings.Replace(documentedUsers(t), turns, turns+events, 1))
	o := startObserver(t, nil)
	bot, log := startWithWarnings(t, o.watching(pipeline.Config{NATSURL: urlFor("worker", node)}))
	bot.Say("ann", "hi")
	o.expect("ann", "message hi", "reply hi")
	testkit.OK(t, bot.Admin().Erase(t.Context(), "ann"))
	o.expect("ann", "erasure")
	if testkit.OK(t, bot.Close()); strings.Contains(log.String(), "Violation") {
		t.Errorf("the worker lacks a permission: %s", log)
	}
}
