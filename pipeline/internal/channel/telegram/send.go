package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

type keyboard struct {
	Rows [][]button `json:"inline_keyboard"`
}

type button struct {
	Text string `json:"text"`
	Data string `json:"callback_data"`
}

// document is the kind of file that Telegram shows without a player or a picture.
const document = "document"

// kinds names the field that takes each other type of file. The method has the same name.
var kinds = map[string]string{
	"image/jpeg": "photo", "image/png": "photo", "image/webp": "photo", "image/gif": "animation",
	"video/mp4": "video", "audio/mpeg": "audio", "audio/mp4": "audio",
}

// takes leaves out the documents that Telegram does not fetch from a URL.
func takes(f channel.Form) bool {
	return f.File == nil || f.File.URL == "" || kinds[f.File.Type] != "" || f.File.Type == "application/pdf" || f.File.Type == "application/zip"
}

func (t *telegram) Send(ctx context.Context, to channel.Address, f channel.Form) (string, error) {
	if f.File != nil {
		return t.sendFile(ctx, to, *f.File)
	}
	r := request{Text: f.Text}
	if f.Rich {
		r.ParseMode = "HTML"
	}
	for _, b := range f.Buttons { // Each has a row, so that its title has the whole width.
		r.Keyboard.Rows = append(r.Keyboard.Rows, []button{{Text: b.Title, Data: b.ID}})
	}
	return t.sentID(t.post(ctx, "sendMessage", to, r))
}

// sendFile uploads as a document what Telegram refuses as its own kind, such as a very narrow photo.
func (t *telegram) sendFile(ctx context.Context, to channel.Address, file chat.Attachment) (string, error) {
	as := func(kind string) (string, error) {
		return t.sentID(t.post(ctx, "send"+strings.ToUpper(kind[:1])+kind[1:], to, request{kind: kind, file: file}))
	}
	kind := cmp.Or(kinds[file.Type], document)
	id, err := as(kind)
	if refusal, ok := errors.AsType[*channel.Refusal](err); ok && refusal.Permanent && kind != document && file.URL == "" {
		return as(document)
	}
	return id, err
}

func (t *telegram) sentID(result json.RawMessage, err error) (string, error) {
	var sent struct {
		ID int64 `json:"message_id"`
	}
	_ = json.Unmarshal(result, &sent) // A message that has no id was still sent.
	if sent.ID == 0 {
		return "", err
	}
	return t.botID() + "-" + number(sent.ID), err
}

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
