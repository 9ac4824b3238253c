package pipeline_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

func TestThreeWaysInShareOneBurstAndItsIDs(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{Quiet: slowWindow})
		producer, err := ingest.NewProducer(bot.js, "")
		testkit.OK(t, err)
		messages := "/v1/conversations/ann/messages"

		_, err = bot.js.Publish(t.Context(), "turngate.chat.ann", []byte("hi"), jetstream.WithMsgID("ann:1"))
		testkit.OK(t, err)
		bot.request("POST", messages, `{"id":1,"text":"a repeat"}`).expect(t, 202, `"seq":1,"duplicate":true`)
		bot.request("POST", messages, "\uFEFF{\r\n\"id\":\"2\",\"text\":\"a table\",\"extra\":{}}\r\n").expect(t, 202, `"seq":2,"duplicate":false`)
		for _, want := range []ingest.Ack{{ID: "3", Seq: 3}, {ID: "3", Seq: 3, Duplicate: true}} {
			if ack, err := producer.Send(t.Context(), "ann", ingest.Message{ID: "3", Text: "for four"}); ack != want || err != nil {
				t.Errorf("got %+v, %v; want %+v", ack, err, want)
			}
		}
		bot.request("POST", "/v1/conversations/bob/messages", `{"id":1,"text":"his own"}`).expect(t, 202, `"duplicate":false`)

		reply := expectReply(t, bot, "ann", "hi\na table\nfor four")
		if stored := lastOn[responder.Reply](t, bot.js, "TURNGATE_REPLIES", "turngate.reply.ann"); stored.ID != reply.ID || !slices.Equal(stored.Answers, []string{"1", "2", "3"}) {
			t.Errorf("the reply stream has %+v", stored)
		}
	})
}

func TestAnyTextIsAConversationID(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{Quiet: atOnce})
	for _, id := range []string{"a.b", "a=2Eb", "*", ">", "a b", "+49/1", "..", "Ünï 漢字 🙂", "line\r\nbreak", strings.Repeat("é", 128)} {
		body, _ := json.Marshal(map[string]string{"id": "é:1 x", "text": "<" + id + ">"})
		path := strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
		request(t, "POST", bot.URL()+"/v1/conversations/"+path+"/messages", string(body)).expect(t, 202, `"duplicate":false`)
		expectReply(t, bot, id, "<"+id+">")
	}
}

func TestBadRequestsNameTheCauseAndStoreNothing(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{})
	messages := bot.URL() + "/v1/conversations/ann/messages"
	for body, cause := range map[string]string{
		"": "not a JSON object", "hi": "not a JSON object", `["hi"]`: "not a JSON object", `{"text":"hi"`: "unexpected end", `{"text":"a"} x`: "after top-level",
		`{}`: "no text", `{"text":" "}`: "no text", `{"text":5}`: "where a string belongs", "{\"text\":\"\xe9\"}": "UTF-8",
		`{"id":true,"text":"a"}`: "whole number", `{"id":"a\nNats-Rollup: all","text":"a"}`: "control character",
		`{"text":"a","author":"a\nb"}`: "one line", `{"text":"a","author":{}}`: `\"author\" has a JSON object`, `{"attachments":[{}]}`: "media type",
		`{"attachments":[{"type":"image/png","data":"!"}]}`: "not base64", `{"attachments":[{"type":"image/png","url":"file:///a"}]}`: "http or https",
	} {
		request(t, "POST", messages, body).expect(t, 400, cause)
	}
	request(t, "POST", messages, `{"text":"`+strings.Repeat("x", 65537)+`"}`).expect(t, 413, "at most 65536")
	request(t, "PATCH", messages+"/nothing", `{"text":"a"}`).expect(t, 404, "none with the id")
	request(t, "PATCH", messages+"/nothing", `{}`).expect(t, 400, "no text")
	request(t, "DELETE", messages+"/nothing", "").expect(t, 404, "none with the id")
	request(t, "POST", bot.URL()+"/v1/conversations/ann/pause", `{"for":"soon"}`).expect(t, 400, "with its unit")
	request(t, "POST", bot.URL()+"/v1/drafts/a.b%20c/claim", "").expect(t, 409, "stale")
	request(t, "POST", bot.URL()+"/v1/conversations/"+strings.Repeat("x", 257)+"/messages", `{"text":"a"}`).expect(t, 400, "shorten it to 256")
	request(t, "POST", bot.URL()+"/v1/conversations/%FF/messages", `{"text":"a"}`).expect(t, 400, "UTF-8")
	request(t, "GET", bot.URL()+"/v1/nothing", "").expect(t, 404, "no such route")
	if allow := request(t, "GET", bot.URL()+"/v1/conversations/ann/stop", "").expect(t, 405, "use POST").header.Get("Allow"); allow != http.MethodPost {
		t.Errorf("Allow is %q", allow)
	}
	if _, err := bot.Send(t.Context(), "", ingest.Message{Text: "a"}); !errors.Is(err, ingest.ErrInvalid) {
		t.Errorf("an empty conversation id: %v", err)
	}
	request(t, "POST", messages, `{"text":"a"}`).expect(t, 202, `"seq":1,`)
}

func TestJunkIsCountedAndSupersedesNothing(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	bot := pipelinetest.Start(t, pipeline.Config{Model: model, Quiet: atOnce})
	js := testkit.Connect(t, bot.NATSURL())
	bot.Say("ann", "question")
	running := model.next(t, "question")
	for _, junk := range []*nats.Msg{
		{Subject: "turngate.chat.ann"},
		{Subject: "turngate.chat.ann", Data: []byte("\xff")},
		{Subject: "turngate.chat.ann", Data: []byte(`{"seen":true}`)},
		{Subject: "turngate.chat.ann", Data: []byte("x"), Header: nats.Header{"Turngate-Kind": {"outcome"}}},
		{Subject: "turngate.chat.ann.example", Data: []byte("hi")},
	} {
		_, err := js.PublishMsg(t.Context(), junk)
		testkit.OK(t, err)
	}
	running.answer("answer")
	expectReply(t, bot, "ann", "answer")
	settled(t, js)
	request(t, "GET", bot.URL()+"/metrics", "").expect(t, 200, "turngate_skipped_total 5\n")
}

func TestAnOversizedPublishFailsAlone(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{Quiet: atOnce})
	js := testkit.Connect(t, bot.NATSURL())
	_, err := js.Publish(t.Context(), "turngate.chat.ann", []byte(strings.Repeat("x", 900_000)))
	testkit.OK(t, err)
	bot.Say("ann", "still there?")
	expectReply(t, bot, "ann", "still there?")
	if f := lastOn[journal.Failure](t, js, "TURNGATE_FAILURES", "turngate.failed.ann.*"); !slices.Equal(f.Answers, []string{"seq-1"}) || !strings.Contains(f.Error, "900000 bytes") {
		t.Errorf("the index has %+v", f)
	}
}

func TestARefusedEditTakesNoRoom(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{MaxStorageMB: 3})
	for range 100 {
		request(t, "PATCH", bot.URL()+"/v1/conversations/ann/messages/unsent", `{"text":"a"}`).expect(t, 404, "no such message")
	}
}

func TestFullStorageRefusesNewInputAndAnswersTheRest(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot := start(t, pipeline.Config{MaxStorageMB: 3})
		send := func(conversation int, text string) int {
			return bot.request("POST", fmt.Sprint("/v1/conversations/", conversation, "/messages"), `{"text":"`+text+`"}`).status
		}
		ann := "/v1/conversations/ann"
		bot.request("POST", ann+"/messages", `{"id":"m1","text":"a"}`).expect(t, 202, "")
		text := strings.Repeat("x", 16_000)
		testkit.Eventually(t, "storage to fill", func() bool {
			for conversation := range 16 {
				send(conversation, text)
			}
			settled(t, bot.js)
			account, err := bot.js.AccountInfo(t.Context())
			return err == nil && account.Store > 3<<20/100*90
		})
		testkit.Eventually(t, "/readyz to fail", func() bool { return bot.request("GET", "/readyz", "").status == http.StatusServiceUnavailable })
		refusal := bot.request("POST", ann+"/messages", `{"text":"a"}`).expect(t, 503, "90% full")
		if refusal.header.Get("Retry-After") == "" {
			t.Error("the 503 has no Retry-After")
		}
		bot.request("PATCH", ann+"/messages/m1", `{"text":"b"}`).expect(t, 503, "90% full")
		bot.request("POST", ann+"/typing", "").expect(t, 503, "90% full")
		bot.request("POST", ann+"/messages", `{"id":"m1","text":"a"}`).expect(t, 202, `"duplicate":true`)
		bot.request("DELETE", ann+"/messages/m1", "").expect(t, 202, "")
	})
}

func TestDocumentsAreChargedWhatTheyStoreAndLeaveRoomForAnOutcome(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		model := make(puppet)
		bot := start(t, pipeline.Config{Model: model, MaxStorageMB: 32})
		bot.Say("ann", "hi")
		running := model.next(t, "hi")
		must(bot.Gate().Create(t.Context(), "large", make([]byte, 500<<10), gate.Options{}))
		for range 65 {
			must(bot.Gate().Append(t.Context(), "large", []byte("x"), gate.Options{}))
		}
		var err error
		for i := range 65 {
			_, err = bot.Gate().Create(t.Context(), fmt.Sprint(i), make([]byte, 500<<10), gate.Options{})
		}
		expectError(t, err, "90% full")
		if used := must(bot.js.AccountInfo(t.Context())).Store * 100 / (32 << 20); used < 85 || used > 92 {
			t.Errorf("the store is %d%% full, want about 90%%", used)
		}
		running.answer("hello")
		expectReply(t, bot, "ann", "hello")
	})
}

func TestFullStorageTreatsEveryWayInAlike(t *testing.T) {
	t.Parallel()
	telegram := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"ok":true,"result":{}}`)) }))
	t.Cleanup(telegram.Close)
	bot := start(t, pipeline.Config{MaxStorageMB: 3, TelegramToken: "1:token", TelegramWebhookSecret: "secret", TelegramAPIURL: telegram.URL})
	onChannel := func(id int) response {
		update := fmt.Sprintf(`{"update_id":%d,"message":{"message_id":%[1]d,"date":%d,"from":{"id":7},"chat":{"id":7,"type":"private"},"text":"a"}}`, id, time.Now().Unix())
		return bot.request("POST", "/channels/telegram", update, "X-Telegram-Bot-Api-Secret-Token", "secret")
	}
	onHTTP := func(id int) response {
		return bot.request("POST", "/v1/conversations/ann/messages", fmt.Sprintf(`{"id":%d,"text":"a"}`, id))
	}
	onChannel(1).expect(t, 200, "")
	onHTTP(1).expect(t, 202, `"duplicate":false`)
	settled(t, bot.js)
	for must(bot.js.AccountInfo(t.Context())).Store < 3<<20/100*92 {
		must(bot.js.Publish(t.Context(), "turngate.reply.filler", make([]byte, 50_000)))
	}
	testkit.Eventually(t, "/readyz to fail", func() bool { return strings.Contains(bot.request("GET", "/readyz", "").body, "90% full") })

	onChannel(2).expect(t, 503, "90% full")
	onHTTP(2).expect(t, 503, "90% full")
	onChannel(1).expect(t, 200, "")
	onHTTP(1).expect(t, 202, `"duplicate":true`)
	bot.request("GET", "/metrics", "").expect(t, 200, `result="duplicate"} 1`)
	if _, err := bot.Producer().Edit(t.Context(), "ann", "1", "b"); !errors.Is(err, ingest.ErrUnavailable) {
		t.Errorf("an edit from Go returned %v", err)
	}
}
