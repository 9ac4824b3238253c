package names

import (
	"log/slog"
	"strings"
	"testing"
)

func TestALogShowsAKeyAsItsConversation(t *testing.T) {
	key, _ := KeyOf("chatwoot:1-42")
	var out strings.Builder
	slog.New(slog.NewTextHandler(&out, nil)).Info("turn", "conversation", key)
	if !strings.HasSuffix(out.String(), " conversation=chatwoot:1-42\n") {
		t.Errorf("logged %q", out.String())
	}
}
