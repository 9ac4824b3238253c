package telegram

import (
	"fmt"
	"testing"

	"github.com/turngate/turngate/internal/channel"
)

var messages = map[string]string{
	`"text":"hi @Table_bot!"`:                              "said  true hi @Table_bot!",
	`"text":"hi @table_bot2"`:                              "said  false hi @table_bot2",
	`"text":"/start"`:                                      "said  true /start",
	`"text":"/start@other_bot"`:                            "said  false /start@other_bot",
	`"sticker":{"emoji":"👍"}`:                              "said  false 👍",
	`"text":"fix this","reply_to_message":{"text":"typo"}`: "said  false [replying to: typo] fix this",
	`"new_chat_title":"x"`:                                 "unknown  false ",
	`"text":"a","message_thread_id":5,"reply_to_message":{"message_id":5,"from":{"id":42}}`:                         "said  true a",
	`"text":"a","message_thread_id":5,"is_topic_message":true,"reply_to_message":{"message_id":5,"from":{"id":42}}`: "said 5 false a",
}

func inGroup(fields string) []byte {
	return []byte(`{"update_id":1,"message":{"message_id":9,"from":{"id":7},"chat":{"id":-1,"type":"supergroup"},` + fields + `}}`)
}

func known() *telegram {
	var t telegram
	t.self.Store(&user{ID: 42, Username: "table_bot"})
	return &t
}

func TestMessages(t *testing.T) {
	for fields, want := range messages {
		batch, _ := known().read(t.Context(), inGroup(fields))
		if e := batch.Events[0]; fmt.Sprintf("%s %s %t %s", e.Kind, e.Thread, e.Addressed, e.Text) != want {
			t.Errorf("%s: got %+v, want %q", fields, e, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for fields := range messages {
		f.Add(inGroup(fields))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		batch, err := known().read(t.Context(), body)
		if e := batch.Events[0]; err != nil || e.Kind == channel.Said && (e.Chat == "0" || e.Text == "" && len(e.Files) == 0) {
			t.Errorf("got %+v, %v", e, err)
		}
	})
}
