package telegram

import (
	"context"
	"slices"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// tap is a callback query. Its message is the bot's own, of which Telegram may give only the chat and the id.
type tap struct {
	ID, Data string
	From     user
	Message  *message
}

// event has no time, since Telegram gives none. A client can send any data, so what the message's buttons lack is ignored.
func (t tap) event() channel.Event {
	ignored := channel.Event{Kind: channel.Ignored, Tap: t.ID}
	if t.ID == "" || t.Data == "" || t.Message == nil || t.Message.Chat.ID == 0 { // It is from a game, or from inline mode.
		return ignored
	}
	title, buttons := t.Data, slices.Concat(t.Message.Keyboard.Rows...)
	if i := slices.IndexFunc(buttons, func(b button) bool { return b.Data == t.Data }); i >= 0 {
		title = buttons[i].Text
	} else if len(buttons) > 0 {
		return ignored
	}
	under := t.Message
	e := (&message{From: t.From, Chat: under.Chat, Thread: under.Thread, InTopic: under.InTopic, Direct: under.Direct}).event()
	e.Message, e.Text, e.Unread = "tap"+t.ID, title, ""
	e.Button, e.Tap, e.Addressed = t.Data, t.ID, true
	return e
}

// Acknowledge ends the progress sign on a button.
func (t *telegram) Acknowledge(ctx context.Context, tap string) error {
	_, err := call[bool](ctx, t.api, "answerCallbackQuery", request{Tap: tap})
	return err
}
