package telegram

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

// request is any call's body.
type request struct {
	Chat        string   `json:"chat_id,omitempty"`
	Thread      int64    `json:"message_thread_id,omitempty"`
	DirectTopic int64    `json:"direct_messages_topic_id,omitempty"`
	Text        string   `json:"text,omitempty"`
	ParseMode   string   `json:"parse_mode,omitempty"`
	Draft       int      `json:"draft_id,omitempty"`
	Action      string   `json:"action,omitempty"`
	File        string   `json:"file_id,omitempty"`
	Offset      int64    `json:"offset,omitempty"`
	Timeout     int      `json:"timeout,omitempty"`
	Updates     []string `json:"allowed_updates,omitempty"`
	Keyboard    keyboard `json:"reply_markup,omitzero"`
	Tap         string   `json:"callback_query_id,omitempty"`

	// kind names the field that file goes in, if there is a file.
	kind string
	file chat.Attachment
}

// send posts the request as JSON, or as a form if it has a file's data.
func (r request) send(ctx context.Context, api channel.API, to *url.URL) (channel.Response, error) {
	if r.kind == "" {
		return channel.Post(ctx, api, to, r)
	}
	fields := map[string]string{"chat_id": r.Chat}
	if r.Thread != 0 {
		fields["message_thread_id"] = number(r.Thread)
	}
	if r.DirectTopic != 0 {
		fields["direct_messages_topic_id"] = number(r.DirectTopic)
	}
	if r.file.URL == "" {
		return api.Upload(ctx, to, fields, r.kind, r.file)
	}
	fields[r.kind] = r.file.URL
	return channel.Post(ctx, api, to, fields)
}

type answer[Result any] struct {
	OK          bool
	Result      Result
	Description string
	Parameters  struct {
		RetryAfter int32 `json:"retry_after"`
		MigrateTo  int64 `json:"migrate_to_chat_id"`
	}
}

var fixes = map[int]string{
	http.StatusUnauthorized: "; the token is revoked or wrong, so set a new TURNGATE_TELEGRAM_TOKEN",
	http.StatusNotFound:     "; check TURNGATE_TELEGRAM_TOKEN and TURNGATE_TELEGRAM_API_URL",
	http.StatusConflict:     "; stop the other poller, or call deleteWebhook, or set TURNGATE_TELEGRAM_WEBHOOK_SECRET",
}

// aboutMarkup matches the errors that markup can cause. Telegram has no codes for them, only descriptions.
var aboutMarkup = regexp.MustCompile(`(?i)entit(y|ies)|parse|url|too.long|empty`)

func call[Result any](ctx context.Context, api channel.API, method string, r request) (a answer[Result], _ error) {
	res, err := r.send(ctx, api, api.URL.JoinPath("bot"+api.Token, method))
	switch {
	case err != nil:
		return a, err
	case json.Unmarshal(res.Body, &a) != nil:
		return a, res.Unreadable()
	case a.OK:
		return a, nil
	}
	refusal := res.Refusal(fmt.Sprintf("%d %s%s", res.Status, a.Description, fixes[res.Status]))
	refusal.Wait = max(refusal.Wait, time.Duration(a.Parameters.RetryAfter)*time.Second)
	refusal.Permanent = refusal.Permanent && res.Status != http.StatusConflict // Two pollers overlap at a takeover.
	refusal.Markup = r.ParseMode != "" && res.Status == http.StatusBadRequest && aboutMarkup.MatchString(a.Description)
	return a, refusal
}
