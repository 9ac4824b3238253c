package pipeline_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/kit/secret"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// door is one way for a message to come in, and for its reply to go out.
type door struct {
	name string
	// ceiling is the most messages that a turn may send to NATS.
	ceiling uint64
	// send sends the first message of a person.
	send func(v *visitor, person int, text string)
}

var doors = []door{
	{"Go", 16, func(v *visitor, person int, text string) {
		must(v.bot.Send(v.t.Context(), strconv.Itoa(person), ingest.Message{ID: "m1", Text: text}))
	}},
	{"NATS", 15, func(v *visitor, person int, text string) {
		must(v.js.Publish(v.t.Context(), fmt.Sprint("turngate.chat.", person), []byte(text)))
	}},
	{"HTTP", 16, func(v *visitor, person int, text string) {
		v.post(fmt.Sprintf("/v1/conversations/%d/messages", person), `{"id":"m1","text":"`+text+`"}`, http.StatusAccepted)
	}},
	{"wait", 17, func(v *visitor, person int, text string) {
		v.post(fmt.Sprintf("/v1/conversations/%d/messages?wait=1m", person), `{"id":"m1","text":"`+text+`"}`, http.StatusOK)
	}},
	{"OpenAI", 20, func(v *visitor, person int, text string) {
		history := strings.Repeat(`{"role":"user","content":"`+text+`"},{"role":"assistant","content":"`+text+`"},`, 15)
		v.post("/v1/chat/completions", fmt.Sprintf(`{"model":"m","user":"%d","messages":[%s{"role":"user","content":"%s"}]}`, person, history, text), http.StatusOK)
	}},
	{"Telegram", 17, func(v *visitor, person int, text string) {
		update := fmt.Sprintf(`{"update_id":%d,"message":{"message_id":1,"date":%d,"from":{"id":%[1]d},"chat":{"id":%[1]d,"type":"private"},"text":"%[3]s"}}`, person, time.Now().Unix(), text)
		v.post("/channels/telegram", update, http.StatusOK, "X-Telegram-Bot-Api-Secret-Token", doorSecret)
	}},
	{"Slack", 17, func(v *visitor, person int, text string) {
		now := strconv.FormatInt(time.Now().Unix(), 10)
		event := fmt.Sprintf(`{"type":"event_callback","event_id":"E%d","event":{"type":"message","channel":"D%[1]d","channel_type":"im","user":"U%[1]d","ts":"%s.000100","text":"%s"}}`, person, now, text)
		v.post("/channels/slack", event, http.StatusOK, "X-Slack-Request-Timestamp", now, "X-Slack-Signature", "v0="+secret.Sign(doorSecret, "v0:"+now+":", []byte(event)))
	}},
	{"WhatsApp", 18, func(v *visitor, person int, text string) {
		event := fmt.Sprintf(`{"entry":[{"changes":[{"field":"messages","value":{"metadata":{"phone_number_id":"1"},"contacts":[{"wa_id":"%d"}],`+
			`"messages":[{"id":"wamid.%[1]d","from":"%[1]d","timestamp":"%d","type":"text","text":{"body":"%s"}}]}}]}]}`, person, time.Now().Unix(), text)
		v.post("/channels/whatsapp", event, http.StatusOK, "X-Hub-Signature-256", "sha256="+secret.Sign(doorSecret, "", []byte(event)))
	}},
}

// withEffects is the Go door of a bot whose model is [writingModel].
var withEffects = door{"effects", 25, doors[0].send}

// writingModel makes each reply also write a document, and keep a state.
func writingModel(answer func() string) responder.ModelFunc {
	return func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		order := gate.Write{Operation: gate.OpCreate, Path: "orders/" + turn.Conversation, Content: []byte("one")}
		return answering(answer(), responder.Effects{Commit: &gate.Commit{Writes: []gate.Write{order}}, State: []byte(`{"step":1}`)})
	}
}

const doorSecret = "secret"

// visitor is a bot with every door open, and all that is outside it: the caller, the model, the chat services and the webhook.
type visitor struct {
	t      testing.TB
	bot    *pipeline.Pipeline
	js     jetstream.JetStream
	client *http.Client
	url    string

	answer    func() string
	delivered chan struct{}
}

func newVisitor(t testing.TB, answer func() string) *visitor {
	return &visitor{t: t, answer: answer, delivered: make(chan struct{}, 1)}
}

// open starts the bot, which finds the visitor at the URL outside.
func (v *visitor) open(config pipeline.Config, outside string) {
	config.DataDir, config.Sync = v.t.TempDir(), "1h"
	config.Quiet = atOnce
	config.Logger = slog.New(slog.NewTextHandler(v.t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	if config.Model == nil {
		config.ModelKind, config.ModelName, config.ModelURL = "openai", "m", outside+"/model"
	}
	config.WebhookURL = outside + "/webhook"
	config.TelegramToken, config.TelegramWebhookSecret, config.TelegramAPIURL = "1:token", doorSecret, outside
	config.SlackToken, config.SlackSigningSecret, config.SlackAPIURL = "token", doorSecret, outside
	config.WhatsAppToken, config.WhatsAppAppSecret, config.WhatsAppAPIURL = "token", doorSecret, outside
	v.bot = must(pipeline.Start(v.t.Context(), config))
	v.t.Cleanup(func() {
		testkit.Settle()
		testkit.OK(v.t, v.bot.Close())
	})
	v.js = testkit.Connect(v.t, "", v.bot.InProcess()...)
}

// ServeHTTP answers the bot's calls. One answer has what each chat service says of a message that it has taken.
func (v *visitor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/webhook":
		w.WriteHeader(http.StatusNoContent)
		v.delivered <- struct{}{}
	case "/model/chat/completions":
		_, _ = io.WriteString(w, `{"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"`+v.answer()+`"}}],"usage":{"prompt_tokens":9,"completion_tokens":3}}`)
	default:
		_, _ = io.WriteString(w, `{"ok":true,"result":{"message_id":2},"ts":"2.000100","messages":[{"id":"wamid.reply"}]}`)
	}
}

// turn returns once the webhook has the reply. That is the last receiver to get it.
func (v *visitor) turn(d door, person int, text string) {
	d.send(v, person, text)
	testkit.Receive(v.t, v.delivered)
}

// post takes headers as name, value, name, value.
func (v *visitor) post(path, body string, status int, headers ...string) {
	req := must(http.NewRequestWithContext(v.t.Context(), http.MethodPost, v.url+path, strings.NewReader(body)))
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	res, err := v.client.Do(req)
	testkit.OK(v.t, err)
	defer res.Body.Close()
	if answer := must(io.ReadAll(res.Body)); res.StatusCode != status {
		v.t.Fatalf("%s answered %d %s", path, res.StatusCode, answer)
	}
}

// socketless hands requests straight to a handler, as a test on the fake clock needs.
type socketless struct{ http.Handler }

func (s socketless) RoundTrip(r *http.Request) (*http.Response, error) {
	res := httptest.NewRecorder()
	s.ServeHTTP(res, r.Clone(r.Context()))
	return res.Result(), nil
}

func TestNoDoorSendsMoreToNATSThanItsCeiling(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) { checkCeilings(t, nil, doors...) })
	testkit.Bubble(t, func(t *testing.T) { checkCeilings(t, writingModel(afterAMoment), withEffects) })
}

// afterAMoment lets all that a message has set off finish before the model answers, so that no count depends on a race.
func afterAMoment() string {
	time.Sleep(10 * time.Millisecond)
	return "ok"
}

func checkCeilings(t *testing.T, model responder.Model, doors ...door) {
	v := newVisitor(t, afterAMoment)
	v.open(pipeline.Config{Model: model, MaxPending: -1}, "http://outside.test") // That limit is checked for a random sample of messages.
	v.bot.CallThrough(socketless{v})
	v.client, v.url = &http.Client{Transport: socketless{v.bot.Handler()}}, "http://localhost"
	person := 0
	for _, d := range doors {
		// The least of a few turns leaves out what the worker does now and then.
		least := uint64(math.MaxUint64)
		for range 4 {
			person++
			before := v.bot.Sent()
			v.turn(d, person, "hi")
			time.Sleep(100 * time.Millisecond)
			testkit.Settle()
			least = min(least, v.bot.Sent()-before)
		}
		t.Logf("%s: %d", d.name, least)
		if least > d.ceiling {
			t.Errorf("a turn through the door %q sends %d messages to NATS, and may send %d", d.name, least, d.ceiling)
		}
	}
}
