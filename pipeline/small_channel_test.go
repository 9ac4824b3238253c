package pipeline_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/secret"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/internal/channel"
	"github.com/turngate/turngate/responder"
)

// roomsService and rooms are a whole channel. It has no trait but its name.
var roomsService = channel.Service{
	Traits: channel.Traits{Name: "rooms"},
	Settings: []channel.Setting{
		{Name: channel.Token, Help: "the bot's token"},
		{Name: "SECRET", Kind: channel.WebhookSecret, Help: "signs the webhook"},
		{Name: "URL", Kind: channel.URL, Help: "where the server is"},
	},
	Connect: func(api channel.API, v channel.Values) channel.Channel { return rooms{api, v["SECRET"]} },
}

type rooms struct {
	api    channel.API
	secret string
}

type roomMessage struct{ ID, Room, Thread, Text string }

func (s rooms) Receive(r *http.Request, body []byte) (channel.Batch, error) {
	if !secret.Same(r.Header.Get("Signature"), secret.Sign(s.secret, "", body)) {
		return channel.Batch{}, channel.ErrForged
	}
	var m roomMessage
	_ = json.Unmarshal(body, &m) // An event without a chat is counted as malformed.
	said := channel.Event{Kind: channel.Said, Address: channel.Address{Chat: m.Room, Thread: m.Thread}, Message: m.ID, Text: m.Text}
	return channel.Batch{Events: []channel.Event{said}}, nil
}

func (s rooms) Send(ctx context.Context, to channel.Address, f channel.Form) (string, error) {
	sent, err := channel.Decode[roomMessage](channel.Post(ctx, s.api, s.api.URL.JoinPath("send"), roomMessage{Room: to.Chat, Thread: to.Thread, Text: f.Text}))
	return sent.ID, err
}

func TestASmallChannelAnswersABurstOnce(t *testing.T) {
	pipeline.Register(t, roomsService)
	sent := make(chan roomMessage, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m roomMessage
		if err := json.NewDecoder(r.Body).Decode(&m); err != nil || r.Header.Get("Authorization") != "Bearer t0ken" {
			t.Errorf("got %v, with the headers %v", err, r.Header)
		}
		sent <- m
		w.WriteHeader(http.StatusCreated)
		_, _ = io.WriteString(w, `{"ID":"$sent:a.test"}`)
	}))
	t.Cleanup(server.Close)
	bot := start(t, pipeline.Config{
		Quiet: atOnce, Channels: map[string]string{"ROOMS_TOKEN": "t0ken", "ROOMS_SECRET": "secret", "ROOMS_URL": server.URL},
		Model: responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
			if len(turn.Pending) < 3 { // So the burst stays together, however slowly it comes.
				<-ctx.Done()
				return responder.Answer{}, ctx.Err()
			}
			buttons := &chat.Extras{Buttons: []chat.Button{{ID: "y", Title: "Yes"}}}
			return responder.Answer{Text: fmt.Sprintf("**%d** messages", len(turn.Pending)), Extras: buttons}, nil
		}),
	})
	const room, thread = "!lobby:a.test:8448", "19:root@thread.v2"
	for _, id := range []string{"$1:a.test", "$2:a.test", "$1:a.test", "$3:a.test"} {
		body := must(json.Marshal(roomMessage{ID: id, Room: room, Thread: thread, Text: "hi"}))
		bot.request("POST", "/channels/rooms", string(body), "Signature", "wrong").expect(t, http.StatusUnauthorized, "")
		bot.request("POST", "/channels/rooms", string(body), "Signature", secret.Sign("secret", "", body)).expect(t, http.StatusOK, "")
	}
	for _, want := range []string{"3 messages", "• Yes"} {
		if got := testkit.Receive(t, sent); got != (roomMessage{Room: room, Thread: thread, Text: want}) {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
	awaitInAnswer(t, bot, "/v1/conversations/"+url.PathEscape("rooms:!lobby~3Aa.test~3A8448:19~3Aroot@thread.v2"), `"state":"idle"`)
	if len(sent) > 0 {
		t.Errorf("also sent %+v", <-sent)
	}
	bot.request("GET", "/openapi.json", "").expect(t, http.StatusOK, "rooms")
}

func TestASmallChannelsSettingsAreCheckedHiddenAndNotInherited(t *testing.T) {
	pipeline.Register(t, roomsService)
	t.Setenv("TURNGATE_ROOMS_TOKEN", "t0ken")
	_, err := pipeline.ConfigFromEnv()
	expectError(t, err, "TURNGATE_ROOMS_SECRET: it is empty", "TURNGATE_ROOMS_URL: it is not an http")

	t.Setenv("TURNGATE_ROOMS_SECRET", "secret")
	t.Setenv("TURNGATE_ROOMS_URL", "https://a.test")
	host := must(pipeline.ConfigFromEnv())
	host.Bots = t.TempDir()
	testkit.OK(t, os.WriteFile(filepath.Join(host.Bots, "a.env"), []byte("TURNGATE_QUIET=1s"), 0o600))
	for _, s := range must(host.BotConfig("a")).ChannelSettings() {
		if strings.Contains(s.Name, "ROOMS") && s.Value != "" {
			t.Errorf("a bot has inherited %s", s.Name)
		}
	}
	if !slices.Contains(host.ChannelSettings(), pipeline.ChannelSetting{Name: "TURNGATE_ROOMS_TOKEN", Value: "t0ken", Secret: true}) {
		t.Errorf("the host has %+v", host.ChannelSettings())
	}
}

func TestAKeyOfChannelsThatWouldDoNothingIsRefused(t *testing.T) {
	t.Parallel()
	_, err := pipeline.Start(t.Context(), pipeline.Config{DataDir: t.TempDir(), Channels: map[string]string{"SLACK_TOKEN": "a", "SLAK_TOKEN": "a"}})
	expectError(t, err, "set Config.SlackToken", "SLAK_TOKEN: it is in Config.Channels, and no channel has it")
}
