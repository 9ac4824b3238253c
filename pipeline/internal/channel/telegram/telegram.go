// Package telegram is the channel for the Telegram Bot API.
package telegram

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/turngate/turngate/internal/kit/secret"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

// pollFor is how long Telegram may hold a poll.
const pollFor = 25 * time.Second

// wantedUpdates goes with every poll, since Telegram otherwise keeps the list that the token's last user gave.
var wantedUpdates = []string{"message", "edited_message", "callback_query", "message_reaction"}

// directPrefix begins the thread of one person's direct messages to a channel. Their topic's id follows.
const directPrefix = "dm"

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

// isPrivate reports whether a chat is one person's. A group's id is negative, and changes when it becomes a supergroup.
func isPrivate(chat string) bool { return !strings.HasPrefix(chat, "-") }

// pace returns the delay between messages. A group gets 20 a minute.
func pace(chat string) time.Duration {
	if !isPrivate(chat) {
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
func (p poller) Poll(ctx context.Context, cursor string) (channel.Batch, string, error) {
	offset, _ := strconv.ParseInt(cursor, 10, 64) // The first is 0.
	ctx, cancel := context.WithTimeout(ctx, 2*pollFor)
	defer cancel()
	updates, err := call[[]json.RawMessage](ctx, p.api, "getUpdates", request{Offset: offset, Timeout: int(pollFor.Seconds()), Updates: wantedUpdates})
	if err != nil {
		return channel.Batch{}, "", err
	}
	var next int64
	for _, raw := range updates.Result {
		var numbered struct {
			ID int64 `json:"update_id"`
		}
		_ = json.Unmarshal(raw, &numbered) // One without a number is confirmed by a later one.
		next = max(next, numbered.ID+1)
	}
	batch, err := p.read(ctx, updates.Result...)
	return batch, number(next), err
}

func (t *telegram) read(ctx context.Context, updates ...json.RawMessage) (batch channel.Batch, err error) {
	for _, raw := range updates {
		event, m := eventOf(raw)
		event = event.WithIDs(t.botID() + "-")
		if event.Kind == channel.Reacted {
			event.Reaction.To = t.botID() + "-" + event.Reaction.To
		}
		if event.Group && m != nil {
			self, err := t.identity(ctx)
			if err != nil {
				return batch, err
			}
			event.Addressed, event.ToOthers = m.addressees(self)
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
		t.self.Store(&self.Result)
	}
	return self.Result, err
}

// botID begins every message's id, since another bot counts from 1 again, in a chat of the same id.
func (t *telegram) botID() string { return botOf(t.api.Token) }

// Typing shows the sign. Telegram has none in a channel's direct messages.
func (t *telegram) Typing(ctx context.Context, to channel.Address, _ string) error {
	if strings.HasPrefix(to.Thread, directPrefix) {
		return nil
	}
	_, err := t.post(ctx, "sendChatAction", to, request{Action: "typing"})
	return err
}

// post calls a method for a chat. If that is a group that has become a supergroup, it calls again for the supergroup.
func (t *telegram) post(ctx context.Context, method string, to channel.Address, r request) (json.RawMessage, error) {
	r.Chat = to.Chat
	if topic, direct := strings.CutPrefix(to.Thread, directPrefix); direct {
		r.DirectTopic, _ = strconv.ParseInt(topic, 10, 64)
	} else {
		r.Thread, _ = strconv.ParseInt(to.Thread, 10, 64)
	}
	a, err := call[json.RawMessage](ctx, t.api, method, r)
	if a.Parameters.MigrateTo != 0 {
		r.Chat = number(a.Parameters.MigrateTo)
		a, err = call[json.RawMessage](ctx, t.api, method, r)
	}
	return a.Result, err
}

func (t *telegram) Download(ctx context.Context, file string) (io.ReadCloser, error) {
	found, err := call[struct {
		Path string `json:"file_path"`
	}](ctx, t.api, "getFile", request{File: file})
	if err != nil {
		return nil, err
	}
	return t.api.Fetch(ctx, t.api.URL.JoinPath("file", "bot"+t.api.Token, found.Result.Path).String(), "telegram.org")
}
