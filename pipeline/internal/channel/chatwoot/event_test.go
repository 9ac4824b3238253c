package chatwoot

import (
	"reflect"
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

// readMessage reads a person's new message, in which fields replace those of the same name.
func readMessage(fields string) channel.Event {
	return read([]byte(`{"event":"message_created","id":7,"message_type":"incoming","account":{"id":1},"conversation":{"id":42,"status":"pending"},`+fields+`}`), time.Now())
}

func TestWhatTheModelReads(t *testing.T) {
	for fields, want := range map[string]string{
		`"content":"Yes\n> Old","content_attributes":{"email":{"subject":"Re: bill","text_content":{"quoted":"Yes"}}}`: "[subject: Re: bill] Yes",
		`"attachments":[{"file_type":"location","fallback_title":"Home","coordinates_lat":1.5,"coordinates_long":2}]`:  "[location: Home, 1.5, 2]",
		`"content":null,"attachments":[{"file_type":"contact","fallback_title":"+15550100"}]`:                          "[contact: +15550100]",
		`"content":"see","attachments":[{"file_type":"ig_reel"}]`:                                                      "see [unsupported content: ig_reel]",
		`"content":null,"content_type":"sticker"`:                                                                      "[unsupported content: sticker]",
		`"content_attributes":{"email":"odd","in_reply_to":"mid.x","items":7},"content":"hi"`:                          "hi",
	} {
		if e := readMessage(fields); e.Kind != channel.Said || e.Text != want {
			t.Errorf("%s is %s %q, want %q", fields, e.Kind, e.Text, want)
		}
	}
}

func TestAVoiceNoteIsAudio(t *testing.T) {
	e := readMessage(`"attachments":[{"file_type":"audio","content_type":"video/webm","data_url":"https://h/a%20b.webm"},{"file_type":"audio","data_url":"https://h/?id=1"}]`)
	want := []chat.Attachment{{ID: "https://h/a%20b.webm", Name: "a b.webm", Type: "audio/webm"}, {ID: "https://h/?id=1", Type: "audio/ogg"}}
	if !reflect.DeepEqual(e.Files, want) {
		t.Errorf("got %+v", e.Files)
	}
}

func TestOnlyAPersonsOutgoingMessageIsAStaffReply(t *testing.T) {
	for fields, want := range map[string]bool{
		`"sender":{"type":"user"}`:                                               true,
		`"sender":null,"content_attributes":{"external_echo":true}`:              true,
		`"sender":{"type":"user"},"private":true`:                                false,
		`"sender":{"type":"user"},"event":"message_updated"`:                     false,
		`"sender":{"type":"user"},"additional_attributes":{"campaign_id":1}`:     false,
		`"sender":{"type":"user"},"content_attributes":{"automation_rule_id":1}`: false,
		`"sender":{"type":"agent_bot"}`:                                          false,
	} {
		e := readMessage(`"message_type":"outgoing","content":"hi",` + fields)
		if e.Staff != want || (e.Kind == channel.Ignored) == want {
			t.Errorf("%s is %+v", fields, e)
		}
	}
}

func TestAChoiceThatWasNotOfferedIsNoButton(t *testing.T) {
	e := readMessage(`"event":"message_updated","message_type":"outgoing","content_type":"input_select",` +
		`"content_attributes":{"items":[{"title":"No","value":"n"}],"submitted_values":[{"title":"Refund","value":"refund"}]}`)
	if e.Kind != channel.Said || e.Button != "" || e.Text != "Refund" {
		t.Errorf("got %+v", e)
	}
}

func TestAnUpdateOfAFileAloneIsNoEdit(t *testing.T) {
	e := readMessage(`"event":"message_updated","content":null,"attachments":[{"file_type":"audio","transcribed_text":"hi"}]`)
	if e.Kind != channel.Ignored {
		t.Errorf("got %+v", e)
	}
}
