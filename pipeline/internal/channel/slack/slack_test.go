package slack

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/kit/secret"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

// answering returns a channel that has had one event, and whose API gives one answer to every call.
func answering(t *testing.T, answer string) channel.Channel {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) }))
	t.Cleanup(server.Close)
	base, _ := url.Parse(server.URL)
	bot := New(channel.API{Client: server.Client(), URL: base, Token: "xoxb"}, "secret")
	body, stamp := callback(`"text":"a"`), fmt.Sprint(time.Now().Unix())
	header := http.Header{"X-Slack-Request-Timestamp": {stamp}, "X-Slack-Signature": {"v0=" + secret.Sign("secret", "v0:"+stamp+":", body)}}
	if _, err := bot.Receive(&http.Request{Header: header}, body); err != nil {
		t.Fatal(err)
	}
	return bot
}

func TestRoots(t *testing.T) {
	for root, want := range map[string]string{
		`"ts":"1.1","user":"U1","text":"a","files":7`:           "said 1.1 1.1 root a",
		`"ts":"1.1","user":"UBOT","bot_id":"B1","text":"a"`:     "said 1.1 1.1 root own a",
		`"ts":"1.1","bot_id":"B2","attachments":[{"text":"a"}]`: "said 1.1 1.1 root bot a",
		`"ts":"1.1","subtype":"tombstone","text":"deleted"`:     "ignored",
		`"ts":"1.2","text":"a reply"`:                           "",
	} {
		bot := answering(t, `{"ok":true,"messages":[{`+root+`}]}`).(channel.ThreadReader)
		if e, err := bot.Root(t.Context(), channel.Address{Chat: "C1", Thread: "1.1"}); summary(e) != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", root, summary(e), err)
		}
	}
}

func TestSendErrors(t *testing.T) {
	for code, want := range map[string]channel.Refusal{
		"is_archived": {Permanent: true}, "invalid_blocks": {Permanent: true, Markup: true}, "team_added_to_org": {}, "fatal_error": {Unsure: true},
	} {
		want.Reason = code
		_, err := answering(t, `{"error":"`+code+`"}`).Send(t.Context(), channel.Address{Chat: "C1"}, channel.Form{Text: "a", Rich: true})
		if refusal, ok := errors.AsType[*channel.Refusal](err); !ok || *refusal != want {
			t.Errorf("%s: got %#v", code, err)
		}
	}
}

func TestASendReturnsItsID(t *testing.T) {
	if id, err := answering(t, `{"ok":true,"ts":"1.2"}`).Send(t.Context(), channel.Address{Chat: "C1"}, channel.Form{Text: "a"}); id != "1.2" || err != nil {
		t.Errorf("got %q, %v", id, err)
	}
}
