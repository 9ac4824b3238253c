package telegram

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// scripted returns a channel whose API gives the answers in turn, and the bodies of the requests that it got.
func scripted(t *testing.T, answers ...string) (channel.Channel, *[]string) {
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer := answers[len(requests)]
		requests = append(requests, string(body))
		if strings.Contains(answer, "description") {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	base, _ := url.Parse(server.URL)
	return New(channel.API{Client: server.Client(), URL: base, Token: "42:secret"}, "secret"), &requests
}

func TestASendFollowsAGroupToItsSupergroup(t *testing.T) {
	bot, requests := scripted(t, `{"description":"upgraded","parameters":{"migrate_to_chat_id":-100}}`, `{"ok":true,"result":{"message_id":9}}`)
	id, err := bot.Send(t.Context(), channel.Address{Chat: "-1"}, channel.Form{Text: "a", Rich: true})
	if id != "42-9" || err != nil || (*requests)[1] != `{"chat_id":"-100","text":"a","parse_mode":"HTML"}` {
		t.Errorf("got %q, %v after %q", id, err, *requests)
	}
}

func TestDirectMessagesNameTheirTopicAndHaveNoSign(t *testing.T) {
	bot, requests := scripted(t, `{"ok":true,"result":true}`)
	to := channel.Address{Chat: "-1", Thread: "dm5"}
	id, err := bot.Send(t.Context(), to, channel.Form{Text: "a"})
	err = errors.Join(err, bot.(channel.Typer).Typing(t.Context(), to, ""))
	if id != "" || err != nil || !slices.Equal(*requests, []string{`{"chat_id":"-1","direct_messages_topic_id":5,"text":"a"}`}) {
		t.Errorf("got %q, %v after %q", id, err, *requests)
	}
}

func TestRefusedMarkupIsToldApart(t *testing.T) {
	for description, want := range map[string]bool{
		"can't parse entities: Unsupported start tag": true, "ENTITIES_TOO_LONG": true, "text must be non-empty": true,
		"chat not found": false, "TOPIC_CLOSED": false,
	} {
		bot, _ := scripted(t, `{"description":"Bad Request: `+description+`"}`)
		_, err := bot.Send(t.Context(), channel.Address{Chat: "1"}, channel.Form{Text: "a", Rich: true})
		if refusal, ok := errors.AsType[*channel.Refusal](err); !ok || refusal.Markup != want || !refusal.Permanent {
			t.Errorf("%s: got %#v", description, err)
		}
	}
}
