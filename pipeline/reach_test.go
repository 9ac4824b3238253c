package pipeline_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

func TestAConversationGoesToAWorkerThatHasItsReceivers(t *testing.T) {
	t.Parallel()
	f := newTelegramFleet(t)
	posts := make(chan struct{}, 100)
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posts <- struct{}{} }))
	t.Cleanup(webhook.Close)
	hellos := make(chan *nats.Msg, 100)
	conn := testkit.Connect(t, f.nats).Conn()
	must(conn.ChanSubscribe("turngate.worker.all.hello", hellos))
	testkit.OK(t, conn.Flush())
	bare := f.start("", pipeline.Config{})
	testkit.Receive(t, hellos)
	f.start("1", pipeline.Config{WebhookURL: webhook.URL})
	for range 3 { // The new worker's own, and each worker's answer on meeting the other.
		testkit.Receive(t, hellos)
	}
	for chat := range 10 { // Nobody has written in these, so their logs do not show that they are Telegram's.
		bare.request("POST", fmt.Sprintf("/v1/conversations/telegram:%d/say", chat+1), `{"role":"staff","text":"Hello"}`).expect(t, http.StatusAccepted, "")
		f.expect("1 sendMessage Hello")
		testkit.Receive(t, posts)
		bare.Say(fmt.Sprint("ann", chat), "hi")
		testkit.Receive(t, posts)
	}
}
