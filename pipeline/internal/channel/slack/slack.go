// Package slack is the channel for Slack's Events API and Web API.
package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"

	"github.com/turngate/turngate/internal/kit/secret"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

type slack struct {
	api    channel.API
	secret string
	// self is learned from events, since an answer of the Web API does not say which messages are the bot's.
	self atomic.Pointer[identity]
}

// New returns a channel whose webhook is signed with secret.
func New(api channel.API, secret string) channel.Channel {
	s := &slack{api: api, secret: secret}
	s.self.Store(&identity{})
	return s
}

func (s *slack) Receive(r *http.Request, body []byte) (channel.Batch, error) {
	stamp := r.Header.Get("X-Slack-Request-Timestamp")
	if !channel.SignedLately(r.Header.Get("X-Slack-Signature"), "v0="+secret.Sign(s.secret, "v0:"+stamp+":", body), stamp) {
		return channel.Batch{}, channel.ErrForged
	}
	batch, self := read(body)
	if self.user != "" {
		s.self.Store(&self)
	}
	return batch, nil
}

// Root fetches the message that a thread hangs from. It is Ignored if Slack wrote it, or if it was deleted.
func (s *slack) Root(ctx context.Context, thread channel.Address) (channel.Event, error) {
	res, err := s.get(ctx, "conversations.replies", url.Values{"channel": {thread.Chat}, "ts": {thread.Thread}, "limit": {"1"}})
	if _, err := answerOf(res, err); err != nil {
		return channel.Event{}, err
	}
	var found struct{ Messages []message }
	_ = json.Unmarshal(res.Body, &found) // A field of an unexpected shape is skipped.
	i := slices.IndexFunc(found.Messages, func(m message) bool { return m.TS == thread.Thread })
	if i < 0 {
		return channel.Event{}, &channel.Refusal{Reason: "the thread has no first message", Permanent: true}
	}
	root, self := found.Messages[i], *s.self.Load()
	if notice.MatchString(root.Subtype) {
		return channel.Event{Kind: channel.Ignored}, nil
	}
	e := root.event(channel.Said, thread.Chat, self)
	e.Address, e.HasThread = thread, true
	e.Own = self.wrote(root)
	e.Bot = e.Bot && !e.Own
	return e, nil
}

// Typing shows the sign in a thread. Slack has none for a bot elsewhere.
func (s *slack) Typing(ctx context.Context, to channel.Address, _ string) error {
	if to.Thread == "" {
		return nil
	}
	_, err := answerOf(channel.Post(ctx, s.api, s.api.URL.JoinPath("assistant.threads.setStatus"),
		map[string]string{"channel_id": to.Chat, "thread_ts": to.Thread, "status": "is typing…"}))
	return err
}

func (s *slack) Download(ctx context.Context, file string) (io.ReadCloser, error) {
	found, err := answerOf(s.get(ctx, "files.info", url.Values{"file": {file}}))
	if err != nil {
		return nil, err
	}
	return s.api.Fetch(ctx, found.File.URL, "slack.com")
}

func (s *slack) get(ctx context.Context, method string, query url.Values) (channel.Response, error) {
	from := s.api.URL.JoinPath(method)
	from.RawQuery = query.Encode()
	return s.api.Get(ctx, from)
}

type answer struct {
	OK        bool
	Error, TS string
	UploadURL string `json:"upload_url"`
	FileID    string `json:"file_id"`
	File      struct {
		URL string `json:"url_private"`
	}
}

const newToken = "; the token is revoked or wrong, so set a new TURNGATE_SLACK_TOKEN"

var fixes = map[string]string{
	"invalid_auth": newToken, "token_revoked": newToken, "token_expired": newToken, "account_inactive": newToken,
	"not_in_channel":        "; invite the bot to the channel",
	"channel_not_found":     "; invite the bot to the channel if it is a private one, and check that the token is for its workspace",
	"messages_tab_disabled": "; turn on the messages tab under App Home",
	"missing_scope":         "; add the scope to the app, and install it again",
}

// markupErrors are about a message's form, so the same message may pass as plain text.
var markupErrors = []string{"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "no_text"}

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
	case "ratelimited", "rate_limited", "service_unavailable", "request_timeout",
		"org_login_required", "team_added_to_org", "external_channel_migrating": // These three last while Slack migrates a workspace.
		refusal.Permanent = false
	case "internal_error", "fatal_error": // Slack says that part of the call may have succeeded.
		refusal.Permanent, refusal.Unsure = false, true
	}
	return a, refusal
}
