// Package slack is the channel for Slack's Events API and Web API.
package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/channel"
	"github.com/turngate/turngate/internal/channel/markup"
	"github.com/turngate/turngate/internal/kit/secret"
)

// DefaultURL is the public API.
const DefaultURL = "https://slack.com/api"

// signatureLife is how long a signature is valid, which limits replays.
const signatureLife = 5 * time.Minute

type slack struct {
	api    channel.API
	secret string
}

// New returns a channel whose webhook is signed with secret.
func New(api channel.API, secret string) channel.Channel { return slack{api, secret} }

func (slack) Traits() channel.Traits {
	return channel.Traits{
		Name: "slack", Markup: markup.Slack,
		Pace: func(string) time.Duration { return time.Second }, Rate: 10, TypingEvery: 90 * time.Second, Retries: 24 * time.Hour,
	}
}

func (s slack) Receive(r *http.Request, body []byte) (channel.Batch, error) {
	stamp := r.Header.Get("X-Slack-Request-Timestamp")
	seconds, _ := strconv.ParseInt(stamp, 10, 64)
	signed := secret.Same(r.Header.Get("X-Slack-Signature"), "v0="+secret.Sign(s.secret, "v0:"+stamp+":", body))
	if !signed || time.Since(time.Unix(seconds, 0)).Abs() > signatureLife {
		return channel.Batch{}, channel.ErrForged
	}
	return read(body), nil
}

// Send posts plain text, with no mentions or previews.
func (s slack) Send(ctx context.Context, to channel.Address, text string, _ bool) (string, error) {
	_, err := answerOf(channel.Post(ctx, s.api, s.api.URL.JoinPath("chat.postMessage"), struct {
		Channel     string `json:"channel"`
		Thread      string `json:"thread_ts,omitempty"`
		Text        string `json:"text"`
		Markup      bool   `json:"mrkdwn"`
		LinkNames   bool   `json:"link_names"`
		UnfurlLinks bool   `json:"unfurl_links"`
		UnfurlMedia bool   `json:"unfurl_media"`
	}{Channel: to.Chat, Thread: to.Thread, Text: text}))
	return "", err
}

// Typing shows the sign in a thread. Slack has none for a bot elsewhere.
func (s slack) Typing(ctx context.Context, to channel.Address, _ string) error {
	if to.Thread == "" {
		return nil
	}
	_, err := answerOf(channel.Post(ctx, s.api, s.api.URL.JoinPath("assistant.threads.setStatus"),
		map[string]string{"channel_id": to.Chat, "thread_ts": to.Thread, "status": "is typing…"}))
	return err
}

func (s slack) Download(ctx context.Context, file string, limit int) ([]byte, error) {
	info := s.api.URL.JoinPath("files.info")
	info.RawQuery = url.Values{"file": {file}}.Encode()
	found, err := answerOf(s.api.Get(ctx, info))
	if err != nil {
		return nil, err
	}
	return s.api.Fetch(ctx, found.File.URL, "slack.com", limit)
}

type answer struct {
	OK    bool
	Error string
	File  struct {
		URL string `json:"url_private"`
	}
}

const newToken = "; the token is revoked or wrong, so set a new TURNGATE_SLACK_TOKEN"

var fixes = map[string]string{
	"invalid_auth": newToken, "token_revoked": newToken, "token_expired": newToken, "account_inactive": newToken,
	"not_in_channel": "; invite the bot to the channel",
	"missing_scope":  "; add the scope to the app, and install it again",
}

// answerOf parses a response. Slack's errors have status 200, and unknown ones count as permanent.
func answerOf(res channel.Response, err error) (a answer, _ error) {
	switch {
	case err != nil:
		return a, err
	case json.Unmarshal(res.Body, &a) != nil:
		return a, res.Unreadable()
	case a.OK:
		return a, nil
	}
	refusal := res.Refusal(cmp.Or(a.Error, http.StatusText(res.Status)) + fixes[a.Error])
	switch a.Error {
	case "ratelimited", "rate_limited", "service_unavailable", "request_timeout":
		refusal.Permanent = false
	case "internal_error", "fatal_error": // Slack says that part of the call may have succeeded.
		refusal.Permanent, refusal.Unsure = false, true
	}
	return a, refusal
}
