package telegram

import (
	"testing"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

func TestTaps(t *testing.T) {
	const keyboard = `"reply_markup":{"inline_keyboard":[[{"text":"Yes","callback_data":"y"}]]}`
	for fields, want := range map[string]string{
		`"data":"y","message":{"chat":{"id":1},` + keyboard + `}`:                                              "said 1 7 y Yes",
		`"data":"z","message":{"chat":{"id":1},` + keyboard + `}`:                                              "ignored",
		`"data":"y","message":{"chat":{"id":1},"date":0}`:                                                      "said 1 7 y y",
		`"data":"y","message":{"chat":{"id":1},"sender_chat":{"id":2},"direct_messages_topic":{"topic_id":5}}`: "said 1 dm5 7 y y",
		`"data":"y","inline_message_id":"i"`:                                                                   "ignored",
	} {
		e, _ := eventOf([]byte(`{"callback_query":{"id":"9","from":{"id":7},` + fields + `}}`))
		if got := channel.Join(" ", string(e.Kind), e.Chat, e.Thread, e.User, e.Button, e.Text); got != want || e.Tap != "9" || e.Staff {
			t.Errorf("%s: got %+v, want %q", fields, e, want)
		}
	}
}
