package slack

import (
	"fmt"
	"testing"
	"time"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// events maps an event's fields to its kind, its thread and id, its flags, its text and its files.
var events = map[string]string{
	`"type":"app_mention","ts":"1.1","text":"<@UBOT> a &amp;lt; b"`:   "said 1.1 addressed <@UBOT> a &lt; b",
	`"ts":"1.2","thread_ts":"1.1","parent_user_id":"UBOT","text":"a"`: "said 1.1 1.2 addressed a",
	`"ts":"1.2","thread_ts":"1.1","parent_user_id":"U2","text":"a"`:   "said 1.1 1.2 a",
	`"text":"<@U2> &lt;@UBOT&gt;"`:                                    "said others <@U2> <@UBOT>",
	`"user":"UBOT","text":"a"`:                                        "ignored",
	`"subtype":"channel_join","text":"joined"`:                        "ignored",
	`"subtype":"hologram","text":"a"`:                                 "said unread [unsupported content: hologram] a",
	`"blocks":[{"type":"call"}]`:                                      "said unread [unsupported content: call]",
	`"text":7`:                                                        "malformed",
	`"type":"user_change","user":{}`:                                  "unknown",
	`"files":7,"blocks":[7,null],"attachments":{},"text":"kept"`:      "said kept",
	`"text":"<https://a.test?b&amp;c|this> <http://d.test|d.test> <https://e.test> <mailto:f@g|f@g>"`:                                                       "said [this](https://a.test?b&c) d.test https://e.test f@g",
	`"files":[{"id":"F1","subtype":"slack_audio","mimetype":"video/webm"},{"id":"F2","subtype":"slack_audio"}]`:                                             "said F1=audio/webm F2=audio/mp4",
	`"text":"why?","attachments":[{"is_share":true,"from_url":"u","author_name":"Kim","text":"<@UBOT> down","files":[{"id":"F1","mimetype":"image/png"}]}]`: "said why?\n[forwarded from Kim] <@UBOT> down F1=image/png",
	`"text":"a","attachments":[{"from_url":"u","title":"preview"}]`:                                                                                         "said a",
	`"attachments":[{"title":"Disk","title_link":"https://a.test","fields":[{"title":"host","value":"web"}],"fallback":"x"}]`:                               "said [Disk](https://a.test)\nhost: web",
	`"text":"Alert","blocks":[{"type":"header","text":{"text":"Alert"}},{"type":"section","fields":[{"text":"91%"}]}]`:                                      "said Alert\n91%",
	`"text":"*a*","blocks":[{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[{"type":"text","text":"a b"}]}]}]`:                      "said *a*",
	`"blocks":[{"type":"rich_text","elements":[{"type":"rich_text_list","style":"ordered","elements":[{"type":"rich_text_section","elements":[
		{"type":"user","user_id":"UBOT"},{"type":"text","text":"&lt;","style":{"strike":true}},{"type":"link","url":"https://a.test"}]}]}]}]`: "said addressed 1. <@UBOT>~&lt;~https://a.test",
	`"text":"sum","attachments":[{"blocks":[{"type":"table","rows":[[{"type":"raw_text","text":"1"},null]]}]}]`:                      "said sum\n| 1 |  |",
	`"subtype":"message_changed","message":{"text":"a","attachments":[{"from_url":"u","text":"b"}]},"previous_message":{"text":"a"}`: "ignored",
	`"subtype":"message_changed","hidden":true,"message":{"ts":"1.1","thread_ts":"1.1","text":"b"}`:                                  "edited 1.1 root b",
	`"subtype":"message_changed","message":{"subtype":"tombstone"},"previous_message":{"ts":"1.1"}`:                                  "deleted 1.1 root",
	`"subtype":"message_changed","message":{"user":"UBOT","text":"b"}`:                                                               "ignored",
	`"subtype":"message_deleted","hidden":true,"deleted_ts":"1.2","previous_message":{"thread_ts":"1.1"}`:                            "deleted 1.1 1.2",
}

func callback(event string) []byte {
	return []byte(`{"type":"event_callback","authorizations":[{"user_id":"UBOT","is_bot":true}],"event":{"type":"message","channel":"C1",` + event + `}}`)
}

func summary(e channel.Event) string {
	when := func(is bool, word string) string { return map[bool]string{true: word}[is] }
	got := channel.Join(" ", string(e.Kind), e.Thread, e.Message, when(e.Addressed, "addressed"), when(e.ToOthers, "others"), when(e.HasThread, "root"),
		when(e.Own, "own"), when(e.Bot, "bot"), when(e.Unread != "", "unread"), e.Text)
	for _, f := range e.Files {
		got += fmt.Sprintf(" %s=%s", f.ID, f.Type)
	}
	return got
}

func TestEvents(t *testing.T) {
	for event, want := range events {
		if batch, _ := read(callback(event)); summary(batch.Events[0]) != want {
			t.Errorf("%s: got %q, want %q", event, summary(batch.Events[0]), want)
		}
	}
}

func TestATimeKeepsItsMicroseconds(t *testing.T) {
	for ts, want := range map[string]time.Time{"1700000000.000001": time.Unix(1700000000, 1000), "0.000000": {}, "": {}} {
		if got := timeOf(ts); !got.Equal(want) {
			t.Errorf("%q: got %v", ts, got)
		}
	}
}

func TestTheChallengeIsEchoed(t *testing.T) {
	if got, _ := read([]byte(`{"type":"url_verification","challenge":"abc"}`)); got.Answer != "abc" || len(got.Events) > 0 {
		t.Errorf("got %+v", got)
	}
}

func FuzzRead(f *testing.F) {
	for event := range events {
		f.Add(callback(event))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if batch, _ := read(body); len(batch.Events) > 1 || len(batch.Events) == 1 && batch.Events[0].Kind == "" {
			t.Errorf("got %+v", batch)
		}
	})
}
