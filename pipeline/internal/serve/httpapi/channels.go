package httpapi

import (
	"io"
	"net/http"
	"strings"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

func (a app) channelRoutes() []endpoint {
	plain := content{textType: nil}
	name := []parameter{{inPath, "channel", "", aString, "One of " + strings.Join(a.Channels, ", ") + "."}}
	return []endpoint{
		{
			pattern: "POST /channels/{channel}", id: "channel_events", summary: "A chat service's webhook, guarded by that service's secret.",
			parameters: name, bodies: content{jsonType: nil}, answers: plain, open: true, serve: a.withBot(takeEvents),
		},
		{
			pattern: "GET /channels/{channel}", id: "channel_handshake", summary: "The handshake of a chat service that checks a webhook before it uses it.",
			parameters: name, answers: plain, open: true, serve: a.withBot(takeEvents),
		},
	}
}

// takeEvents is guarded by the service's own secret, and not by the token.
func takeEvents(bot *Bot, w http.ResponseWriter, r *http.Request) error {
	for _, link := range bot.Channels {
		if link.Name() != r.PathValue("channel") {
			continue
		}
		body, err := readBody(w, r, limits.ChannelRequest)
		if err != nil {
			return err
		}
		answer, err := link.Accept(r, body)
		if err == nil {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			_, _ = io.WriteString(w, answer)
		}
		return err
	}
	return channel.ErrNoWebhook
}
