package pipeline_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/kit/secret"
	"github.com/turngate/turngate/pipeline"
)

// Chatwoot posts the message and the change of status that it causes at the same time, so either may come first.
func TestAPersonWhoComesBackToChatwootAfterTheRetentionPeriodIsAnswered(t *testing.T) {
	t.Parallel()
	chatwoot := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(chatwoot.Close)
	model := make(puppet)
	bot := start(t, pipeline.Config{Model: model, Quiet: atOnce, Channels: map[string]string{
		"CHATWOOT_URL": chatwoot.URL, "CHATWOOT_TOKEN": "token", "CHATWOOT_WEBHOOK_SECRET": "secret",
	}})
	post := func(event string) {
		stamp := fmt.Sprint(time.Now().Unix())
		signature := "sha256=" + secret.Sign("secret", stamp+".", []byte(event))
		bot.request("POST", "/channels/chatwoot", event, "X-Chatwoot-Timestamp", stamp, "X-Chatwoot-Signature", signature).expect(t, http.StatusOK, "")
	}
	post(`{"event":"conversation_resolved","account":{"id":1},"id":42,"status":"resolved"}`)
	settled(t, bot.js)
	sweep(t, bot.js, time.Now().Add(time.Hour))
	post(`{"event":"message_created","id":7,"message_type":"incoming","content":"me again","account":{"id":1},"conversation":{"id":42,"status":"pending"}}`)
	model.next(t, "me again")
}
