package httpapi

import (
	"io"
	"net/http"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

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
