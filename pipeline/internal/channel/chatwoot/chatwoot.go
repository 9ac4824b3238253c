// Package chatwoot is the channel for an agent bot of Chatwoot.
//
// A conversation is the bot's while its status is pending, and the staff's in
// any other. Chatwoot waits 5 s for a webhook, and tries three times if it gets
// a 429 or a 500. If a message still does not arrive, it opens the conversation.
package chatwoot

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/secret"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

type chatwoot struct {
	api    channel.API
	secret string
}

func newChatwoot(api channel.API, webhookSecret string) *chatwoot {
	api.Header = "api_access_token"
	return &chatwoot{api: api, secret: webhookSecret}
}

func (c *chatwoot) Receive(r *http.Request, body []byte) (channel.Batch, error) {
	stamp := r.Header.Get("X-Chatwoot-Timestamp")
	if !channel.SignedLately(r.Header.Get("X-Chatwoot-Signature"), "sha256="+secret.Sign(c.secret, stamp+".", body), stamp) {
		return channel.Batch{}, channel.ErrForged
	}
	return channel.Batch{Events: []channel.Event{read(body, time.Now())}}, nil
}

// item is a button. Chatwoot refuses any other field in one.
type item struct {
	Title string `json:"title"`
	Value string `json:"value"`
}

// Send posts a message, which is never a private note.
func (c *chatwoot) Send(ctx context.Context, to channel.Address, f channel.Form) (id string, err error) {
	var res channel.Response
	if f.File != nil {
		res, err = c.upload(ctx, to, *f.File)
	} else {
		res, err = c.post(ctx, to, "messages", messageOf(f))
	}
	sent, err := channel.Decode[struct{ ID json.Number }](res, err)
	if err == nil && sent.ID == "" {
		return "", res.Unreadable()
	}
	return sent.ID.String(), err
}

func messageOf(f channel.Form) map[string]any {
	m := map[string]any{"content": withoutLiquid(f.Text), "message_type": "outgoing", "private": false}
	if len(f.Buttons) == 0 {
		return m
	}
	var items []item
	for _, b := range f.Buttons {
		items = append(items, item{Title: b.Title, Value: b.ID})
	}
	m["content_type"] = "input_select"
	m["content_attributes"] = map[string][]item{"items": items}
	return m
}

// Typing turns the sign on.
func (c *chatwoot) Typing(ctx context.Context, to channel.Address, _ string) error {
	_, err := c.post(ctx, to, "toggle_typing_status", map[string]any{"typing_status": "on"})
	return err
}

// StopTyping turns it off, which a message does not.
func (c *chatwoot) StopTyping(ctx context.Context, to channel.Address) error {
	_, err := c.post(ctx, to, "toggle_typing_status", map[string]any{"typing_status": "off"})
	return err
}

// HandOver opens a conversation. It names the status, since the call would otherwise resolve one that is open already.
func (c *chatwoot) HandOver(ctx context.Context, to channel.Address) error {
	_, err := c.post(ctx, to, "toggle_status", map[string]any{"status": "open"})
	return err
}

func (c *chatwoot) post(ctx context.Context, to channel.Address, action string, request map[string]any) (channel.Response, error) {
	path, err := pathOf(to)
	if err != nil {
		return channel.Response{}, err
	}
	return checked(channel.Post(ctx, c.api, c.api.URL.JoinPath(path, action), request))
}

func (c *chatwoot) upload(ctx context.Context, to channel.Address, file chat.Attachment) (channel.Response, error) {
	path, err := pathOf(to)
	if err != nil {
		return channel.Response{}, err
	}
	return checked(c.api.Upload(ctx, c.api.URL.JoinPath(path, "messages"), map[string]string{"message_type": "outgoing"}, "attachments[]", file))
}

// floodWait is how long to wait once a conversation has had all the messages that Chatwoot allows it in a minute.
const floodWait = 15 * time.Second

// checked turns any answer but a success into a refusal.
func checked(res channel.Response, err error) (channel.Response, error) {
	if err != nil || res.Succeeded() {
		return res, err
	}
	var problem struct{ Error, Message string }
	_ = json.Unmarshal(res.Body, &problem) // The rate limit and a proxy answer in text.
	reason := text.Line(cmp.Or(problem.Error, problem.Message, fmt.Sprint("status ", res.Status)), limits.ErrorText)
	refusal := res.Refusal(reason)
	switch {
	case res.Status == http.StatusUnauthorized:
		refusal.Reason += "; set a new TURNGATE_CHATWOOT_TOKEN, from the bot of this inbox, and let any proxy pass the header api_access_token"
	case res.Status == http.StatusNotFound:
		refusal.Reason += "; the conversation was deleted, or TURNGATE_CHATWOOT_URL is wrong"
	case res.Status/100 == 3:
		refusal.Reason += "; a redirect is not followed, so set TURNGATE_CHATWOOT_URL to where it leads"
	case res.Status == http.StatusUnprocessableEntity && strings.Contains(reason, "Too many messages"):
		refusal.Permanent = false
		refusal.Wait = floodWait
	}
	return res, refusal
}
