package slack

import (
	"fmt"
	"testing"
)

var events = map[string]string{
	`"type":"app_mention","user":"U1","ts":"1.1","text":"<@UBOT> a &amp;lt; b"`:                                        "said  1.1 true <@UBOT> a &lt; b",
	`"type":"message","user":"U1","ts":"1.2","thread_ts":"1.1","parent_user_id":"UBOT","text":"a"`:                     "said 1.1 1.2 true a",
	`"type":"message","user":"UBOT","ts":"1.1","text":"a"`:                                                             "ignored   false ",
	`"type":"message","subtype":"channel_join","user":"U1","ts":"1.1","text":"joined"`:                                 "ignored   false ",
	`"type":"message","subtype":"message_changed","message":{"ts":"1.1","text":"a"},"previous_message":{"text":"a"}`:   "ignored   false ",
	`"type":"message","subtype":"message_changed","message":{"ts":"1.1","thread_ts":"1.1","text":"b"}`:                 "edited  1.1 false b",
	`"type":"message","subtype":"message_changed","message":{"subtype":"tombstone"},"previous_message":{"ts":"1.1"}`:   "deleted  1.1 false ",
	`"type":"message","subtype":"message_changed","message":{"user":"UBOT","text":"b"},"previous_message":{"text":""}`: "ignored   false ",
}

func callback(event string) []byte {
	return []byte(`{"type":"event_callback","authorizations":[{"user_id":"UBOT","is_bot":true}],"event":{"channel":"C1",` + event + `}}`)
}

func TestEvents(t *testing.T) {
	for event, want := range events {
		e := read(callback(event)).Events[0]
		if got := fmt.Sprintf("%s %s %s %t %s", e.Kind, e.Thread, e.Message, e.Addressed, e.Text); got != want {
			t.Errorf("%s: got %q, want %q", event, got, want)
		}
	}
}

func TestTheChallengeIsEchoed(t *testing.T) {
	if got := read([]byte(`{"type":"url_verification","challenge":"abc"}`)); got.Answer != "abc" || len(got.Events) > 0 {
		t.Errorf("got %+v", got)
	}
}

func FuzzRead(f *testing.F) {
	for event := range events {
		f.Add(callback(event))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if batch := read(body); len(batch.Events) > 1 || len(batch.Events) == 1 && batch.Events[0].Kind == "" {
			t.Errorf("got %+v", batch)
		}
	})
}
