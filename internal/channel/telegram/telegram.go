// Package telegram is the channel for the Telegram Bot API.
package telegram

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/turngate/turngate/internal/channel"
	"github.com/turngate/turngate/internal/channel/markup"
	"github.com/turngate/turngate/internal/kit/secret"
)

// DefaultURL is the public API.
const DefaultURL = "https://api.telegram.org"

// pollFor is how long Telegram may hold a poll.
const pollFor = 25 * time.Second

type telegram struct {
	api    channel.API
	secret string
	self   atomic.Pointer[user]
}

// poller is the channel without a secret, and so without a webhook.
type poller struct{ *telegram }

// New returns a channel that takes a webhook if it has a secret, and else polls.
func New(api channel.API, secret string) channel.Channel {
	api.InPath = true
	t := &telegram{api: api, secret: secret}
	if secret == "" {
		return poller{t}
	}
	return t
}

func (*telegram) Traits() channel.Traits {
	return channel.Traits{Name: "telegram", Markup: markup.Telegram, Pace: pace, Rate: 30, TypingEvery: 4 * time.Second, Retries: 24 * time.Hour}
}

// pace returns the delay between messages. A group, whose id is negative, gets 20 a minute.
func pace(chat string) time.Duration {
	if strings.HasPrefix(chat, "-") {
		return 3 * time.Second
	}
	return time.Second
}

func (t *telegram) Receive(r *http.Request, body []byte) (channel.Batch, error) {
	if t.secret == "" {
		return channel.Batch{}, channel.ErrNoWebhook
	}
	if !secret.Same(r.Header.Get("X-Telegram-Bot-Api-Secret-Token"), t.secret) {
		return channel.Batch{}, channel.ErrForged
	}
	return t.read(r.Context(), body)
}

// Poll fetches updates. Once all are confirmed the offset is 0, since ids restart after an idle week.
func (p poller) Poll(ctx context.Context, offset int64) (channel.Batch, int64, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*pollFor)
	defer cancel()
	updates, err := call[[]json.RawMessage](ctx, p.api, "getUpdates", request{Offset: offset, Timeout: int(pollFor.Seconds())})
	if err != nil {
		return channel.Batch{}, 0, err
	}
	var next int64
	for _, raw := range updates {
		var numbered struct {
			ID int64 `json:"update_id"`
		}
		_ = json.Unmarshal(raw, &numbered) // One without a number is confirmed by a later one.
		next = max(next, numbered.ID+1)
	}
	batch, err := p.read(ctx, updates...)
	return batch, next, err
}

func (t *telegram) read(ctx context.Context, updates ...json.RawMessage) (batch channel.Batch, err error) {
	for _, raw := range updates {
		event, m := eventOf(raw)
		bot, _, _ := strings.Cut(t.api.Token, ":")
		event.Message = bot + "-" + event.Message // Another bot counts from 1 again, in a chat of the same id.
		if event.Group {
			self, err := t.identity(ctx)
			if err != nil {
				return batch, err
			}
			event.Addressed = m.addresses(self)
		}
		batch.Events = append(batch.Events, event)
	}
	return batch, nil
}

func (t *telegram) identity(ctx context.Context) (user, error) {
	if self := t.self.Load(); self != nil {
		return *self, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	self, err := call[user](ctx, t.api, "getMe", request{})
	if err == nil {
		t.self.Store(&self)
	}
	return self, err
}

// request is any call's body. It has no parse_mode, so text is never markup.
type request struct {
	Chat    string `json:"chat_id,omitempty"`
	Thread  int64  `json:"message_thread_id,omitempty"`
	Text    string `json:"text,omitempty"`
	Action  string `json:"action,omitempty"`
	File    string `json:"file_id,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
	Timeout int    `json:"timeout,omitempty"`
}

func (t *telegram) post(ctx context.Context, method string, to channel.Address, r request) error {
	r.Chat = to.Chat
	r.Thread, _ = strconv.ParseInt(to.Thread, 10, 64)
	_, err := call[json.RawMessage](ctx, t.api, method, r)
	return err
}

func (t *telegram) Send(ctx context.Context, to channel.Address, text string, _ bool) (string, error) {
	return "", t.post(ctx, "sendMessage", to, request{Text: text})
}

func (t *telegram) Typing(ctx context.Context, to channel.Address, _ string) error {
	return t.post(ctx, "sendChatAction", to, request{Action: "typing"})
}

func (t *telegram) Download(ctx context.Context, file string, limit int) ([]byte, error) {
	found, err := call[struct {
		Path string `json:"file_path"`
	}](ctx, t.api, "getFile", request{File: file})
	if err != nil {
		return nil, err
	}
	return t.api.Fetch(ctx, t.api.URL.JoinPath("file", "bot"+t.api.Token, found.Path).String(), "telegram.org", limit)
}

var fixes = map[int]string{
	http.StatusUnauthorized: "; the token is revoked or wrong, so set a new TURNGATE_TELEGRAM_TOKEN",
	http.StatusNotFound:     "; check TURNGATE_TELEGRAM_TOKEN and TURNGATE_TELEGRAM_API_URL",
	http.StatusConflict:     "; stop the other poller, or call deleteWebhook, or set TURNGATE_TELEGRAM_WEBHOOK_SECRET",
}

func call[Result any](ctx context.Context, api channel.API, method string, r request) (Result, error) {
	var answer struct {
		OK          bool
		Result      Result
		Description string
		Parameters  struct {
			RetryAfter int32 `json:"retry_after"`
		}
	}
	res, err := channel.Post(ctx, api, api.URL.JoinPath("bot"+api.Token, method), r)
	switch {
	case err != nil:
		return answer.Result, err
	case json.Unmarshal(res.Body, &answer) != nil:
		return answer.Result, res.Unreadable()
	case answer.OK:
		return answer.Result, nil
	}
	refusal := res.Refusal(fmt.Sprintf("%d %s%s", res.Status, answer.Description, fixes[res.Status]))
	refusal.Wait = max(refusal.Wait, time.Duration(answer.Parameters.RetryAfter)*time.Second)
	refusal.Permanent = refusal.Permanent && res.Status != http.StatusConflict // Two pollers overlap at a takeover.
	return answer.Result, refusal
}
