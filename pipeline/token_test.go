package pipeline_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// telegramFleet is workers on one NATS server, and a stand-in for Telegram.
type telegramFleet struct {
	t            *testing.T
	nats, apiURL string
	sent         chan string // the bot's id, the method and the text of each message or draft
}

func newTelegramFleet(t *testing.T) *telegramFleet {
	f := &telegramFleet{t: t, nats: testkit.Server(t), sent: make(chan string, 100)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var call struct{ Text string }
		_ = json.NewDecoder(r.Body).Decode(&call) // The text is checked.
		bot, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/bot"), ":")
		if method := path.Base(r.URL.Path); method != "sendChatAction" {
			f.sent <- fmt.Sprint(bot, " ", method, " ", call.Text)
		}
		_, _ = io.WriteString(w, `{"ok":true,"result":{"message_id":1}}`)
	}))
	t.Cleanup(server.Close)
	f.apiURL = server.URL
	return f
}

// start runs a worker, which has the token of a bot unless that is "".
func (f *telegramFleet) start(bot string, config pipeline.Config) *testBot {
	config.NATSURL, config.Quiet = f.nats, atOnce
	if bot != "" {
		config.TelegramToken, config.TelegramWebhookSecret, config.TelegramAPIURL = bot+":token", "secret", f.apiURL
	}
	return start(f.t, config)
}

func (f *telegramFleet) write(to *testBot, text string) {
	update := fmt.Sprintf(`{"update_id":1,"message":{"message_id":1,"date":%d,"from":{"id":7},"chat":{"id":7,"type":"private"},"text":%q}}`, time.Now().Unix(), text)
	to.request("POST", "/channels/telegram", update, "X-Telegram-Bot-Api-Secret-Token", "secret").expect(f.t, http.StatusOK, "")
}

func (f *telegramFleet) expect(want string) {
	f.t.Helper()
	if got := testkit.Receive(f.t, f.sent); !strings.HasPrefix(got, want) {
		f.t.Errorf("Telegram got %q, want %q", got, want)
	}
}

// strand leaves a message to the bot 1 unanswered, with no worker running.
func (f *telegramFleet) strand() {
	model := make(puppet)
	first := f.start("1", pipeline.Config{Model: model, DrainTimeout: time.Millisecond})
	f.write(first, "hi")
	model.next(f.t, "hi")
	testkit.OK(f.t, first.Close())
}

func awaitInAnswer(t *testing.T, bot *testBot, path, words string) {
	t.Helper()
	testkit.Eventually(t, words+" in "+path, func() bool { return strings.Contains(bot.request("GET", path, "").body, words) })
}

var retiredModel = responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
	return responder.Answer{}, responder.Permanent(io.EOF)
})

func TestAReplyWaitsForAWorkerWithTheToken(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		bot         string
		model       responder.Model
		cause, sent string
	}{
		"no token":         {"", nil, "no TURNGATE_TELEGRAM_TOKEN", "1 sendMessage"},
		"another bot's":    {"2", nil, "wrote to the bot 1", "1 sendMessage"},
		"a failure notice": {"", retiredModel, "no TURNGATE_TELEGRAM_TOKEN", "1 sendMessage Sorry"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newTelegramFleet(t)
			f.strand()
			awaitInAnswer(t, f.start(c.bot, pipeline.Config{Model: c.model}), "/v1/conversations/telegram:7", c.cause)
			f.start("1", pipeline.Config{})
			f.expect(c.sent)
		})
	}
}

func TestASayThatNoWorkerCanSendIsAFailure(t *testing.T) {
	t.Parallel()
	for bot, cause := range map[string]string{"": "no TURNGATE_TELEGRAM_TOKEN", "2": "wrote to the bot 1"} {
		f := newTelegramFleet(t)
		first := f.start("1", pipeline.Config{})
		f.write(first, "hi")
		f.expect("1 sendMessage")
		settled(t, first.js)
		testkit.OK(t, first.Close())
		second := f.start(bot, pipeline.Config{DeliveryRetryFor: 50 * time.Millisecond})
		second.request("POST", "/v1/conversations/telegram:7/say", `{"role":"staff","text":"Sam here."}`).expect(t, http.StatusAccepted, "")
		awaitInAnswer(t, second, "/v1/failures", cause)
	}
}

func TestAConversationGoesOnWithABotThatReplacesTheOld(t *testing.T) {
	t.Parallel()
	f := newTelegramFleet(t)
	f.strand()
	successor := f.start("2", pipeline.Config{})
	awaitInAnswer(t, successor, "/v1/conversations/telegram:7", "wrote to the bot 1")
	f.write(successor, "hello?")
	f.expect("2 sendMessage")
}

func TestAnIDThatOnlyLooksLikeAChannelsIsOrdinary(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Quiet: atOnce, Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		if turn.Text() == "fail" {
			return retiredModel(ctx, turn)
		}
		return responder.Answer{Text: "ok"}, nil
	})})
	for range 2 {
		must(bot.Send(t.Context(), "telegram:7", ingest.Message{Text: "hi", Metadata: []byte(`{"channel":"telegram","chat":"7"}`)}))
		expectReply(t, bot, "telegram:7", "ok")
	}
	bot.Say("telegram:7", "fail")
	settled(t, bot.js)
	key := must(names.KeyOf("telegram:7"))
	receipts := recorded[journal.Receipt](t, bot.js, key)
	if len(receipts) != 2 || receipts[0].Result != journal.Delivered || receipts[1].Result != journal.Delivered {
		t.Errorf("got %+v", receipts)
	}
}

func TestTelegramShowsNoPreviewsUnlessAsked(t *testing.T) {
	t.Parallel()
	f := newTelegramFleet(t)
	bot := f.start("1", pipeline.Config{Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		turn.Preview("A table")
		time.Sleep(200 * time.Millisecond) // A draft would be sent meanwhile.
		return responder.Answer{Text: "A table for two."}, nil
	})})
	f.write(bot, "hi")
	f.expect("1 sendMessage A table for two.")
}
