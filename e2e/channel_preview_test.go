package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

func TestTelegramShowsPreviewsInPrivateChats(t *testing.T) {
	besideChaos(t)
	finish := make(chan struct{})
	agent := httptest.NewServer(http.HandlerFunc(func(res http.ResponseWriter, r *http.Request) {
		var turn struct{ Text string }
		_ = json.NewDecoder(r.Body).Decode(&turn) // The reply is checked.
		res.Header().Set("Content-Type", "application/x-ndjson")
		_, _ = fmt.Fprintf(res, "{\"delta\":%s}\n", quoted(turn.Text))
		_ = http.NewResponseController(res).Flush()
		select {
		case <-finish:
			_, _ = fmt.Fprint(res, `{"text":"done"}`)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(agent.Close)
	w := startWire(t, telegramAPI{})
	newRig(t).serve(w.settings("TELEGRAM_WEBHOOK_SECRET=", "TELEGRAM_PREVIEWS=true", "MODEL_URL="+agent.URL)...)
	push := func(p post) {
		p.at = time.Now()
		w.queue(func(q *updateQueue) { q.unconfirmed = append(q.unconfirmed, p) })
	}
	expectPreviews := func(want ...string) {
		t.Helper()
		testkit.Eventually(t, fmt.Sprint(len(want), " previews"), func() bool {
			w.mu.Lock()
			defer w.mu.Unlock()
			return slices.Equal(w.previews, want)
		})
	}
	push(post{chat: 1, id: 1, text: "in a group", group: true})
	push(post{chat: 2, id: 1, text: "<b>two"})
	expectPreviews("<b>two")
	push(post{chat: 2, id: 2, text: strings.Repeat("😀", 3000)})
	expectPreviews("<b>two", "", "…"+strings.Repeat("😀", 2000))
	close(finish)
	expectTexts(t, w.await(t, w.dialect.conversation(post{chat: 2}), 1), "done")
	expectTexts(t, w.await(t, w.dialect.conversation(post{chat: 1, group: true}), 1), "done")
	expectPreviews("<b>two", "", "…"+strings.Repeat("😀", 2000))
}
