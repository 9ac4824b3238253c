package telegram

import (
	"context"
	"strings"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// previewRunes is within Telegram's 4,096 characters however they are counted.
const previewRunes = 2000

// Previews reports whether a chat is private. Those have positive ids.
func (*telegram) Previews(to channel.Address) bool { return !strings.HasPrefix(to.Chat, "-") }

// Preview shows the end of the words as plain text, since half of some markup would be refused.
// Without words Telegram shows its own placeholder. All drafts have one id, so that each replaces the last.
func (t *telegram) Preview(ctx context.Context, to channel.Address, words string) error {
	if runes := []rune(words); len(runes) > previewRunes {
		words = "…" + string(runes[len(runes)-previewRunes:])
	}
	_, err := t.post(ctx, "sendMessageDraft", to, request{Draft: 1, Text: words})
	return err
}
