package telegram

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// contents maps a message's fields to its text, its files, and the type that is unread.
var contents = map[string]string{
	`"text":" a *b* <c>\n"`:   " a *b* <c>\n",
	`"sticker":{"emoji":"👍"}`: "👍",
	`"text":"🌱 see this","entities":[{"type":"text_link","offset":7,"length":4,"url":"https://a.test"}]`:                               "🌱 see [this](https://a.test)",
	`"text":"a🌱b","entities":[{"type":"strikethrough","offset":1,"length":2},{"type":"spoiler","offset":1,"length":99}]`:               "a[spoiler: ~~🌱~~b]",
	`"text":"Al x","entities":[{"type":"text_mention","length":2,"user":{"first_name":"Alan"}},{"type":"bold","offset":3,"length":1}]`: "Al [mention: Alan] x",
	`"photo":[{"file_id":"s"},{"file_id":"l"}],"caption":"ls","caption_entities":[{"type":"code","length":2}]`:                         "`ls` <l image/jpeg>",
	`"voice":{"file_id":"v"}`:                                                                                         " <v audio/ogg>",
	`"animation":{"file_id":"g"},"document":{"file_id":"g"}`:                                                          " <g video/mp4>",
	`"live_photo":{"file_id":"m","photo":[{"file_id":"p"}]}`:                                                          " <p image/jpeg>",
	`"paid_media":{"paid_media":[{"photo":[{"file_id":"p"}]}]}`:                                                       " <p image/jpeg>",
	`"paid_media":{"paid_media":[{"type":"preview"}]},"caption":"buy"`:                                                "[unsupported content: paid_media] buy !paid_media",
	`"venue":{"title":"Inn","address":"1 Way","location":{"latitude":1.5,"longitude":2}},"location":{}`:               "[location: 1.5, 2] Inn, 1 Way",
	`"contact":{"first_name":"Bo","phone_number":"+1"}`:                                                               "[contact: Bo, +1]",
	`"contact":{"phone_number":"+1","vcard":"FN:Bo\r\nTEL:+1\r\nTEL;WORK:+2\r\nitem1.ADR:;;1 Way;Rye"}`:               "[contact: +1, +2, 1 Way, Rye]",
	`"dice":{"emoji":"🎲","value":4}`:                                                                                  "[dice: 🎲, rolled 4]",
	`"poll":{"question":"When?","options":[{"text":"6"},{"text":"7"}]}`:                                               "[poll: When?]\n- 6\n- 7",
	`"checklist":{"title":"Buy","tasks":[{"text":"tea","completion_date":5},{"text":"jam"}]}`:                         "[checklist: Buy]\n- [x] tea\n- [ ] jam",
	`"story":{"chat":{"first_name":"Bo"}}`:                                                                            "[story that bots cannot open: Bo]",
	`"web_app_data":{"button_text":"Book","data":"{}"}`:                                                               "[web app data: Book, {}]",
	`"hologram":{},"via_bot":{}`:                                                                                      "[unsupported content: hologram] !hologram",
	`"effect_id":"1"`:                                                                                                 "[unsupported content: unknown] !unknown",
	`"entities":7,"forward_origin":[],"quote":"x","text":"kept"`:                                                      "[forwarded] kept",
	`"text":"a","forward_origin":{"chat":{"title":"News"}}`:                                                           "[forwarded from News] a",
	`"text":"fix this","reply_to_message":{"text":"typo"}`:                                                            "[replying to: typo] fix this",
	`"text":"no","reply_to_message":{"text":"tea or jam"},"quote":{"text":"jam"}`:                                     "[replying to: jam] no",
	`"text":"what?","reply_to_message":{"photo":[{"file_id":"p"}]}`:                                                   "[replying to: [attached image/jpeg]] what? <p image/jpeg>",
	`"text":"so?","external_reply":{"origin":{"sender_user_name":"Cy"}},"quote":{"text":"rain"}`:                      "[replying to: [from Cy] rain] so?",
	`"text":"done","reply_to_checklist_task_id":2,"reply_to_message":{"checklist":{"tasks":[{"id":2,"text":"jam"}]}}`: "[replying to: jam] done",
	`"rich_message":{"blocks":[{"type":"heading","size":2,"text":"Plan"},{"type":"paragraph","text":["see ",{"type":"url","text":{"type":"bold","text":"it"},"url":"u"}]},
		{"type":"list","items":[{"label":"1.","type":"1","blocks":[{"type":"paragraph","text":"dig"}]}]},{"type":"table","cells":[[{"text":"a"},{},{"text":"b"}]]},
		{"type":"photo","photo":[{"file_id":"p"}],"caption":{"text":"bed"}},{"type":"orb"}]}`: "## Plan\nsee [it](u)\n1. dig\n| a |  | b |\nbed\n[unsupported content: orb] <p image/jpeg> !orb",
}

func inGroup(fields string) []byte {
	return []byte(`{"update_id":1,"message":{"message_id":9,"from":{"id":7},"chat":{"id":-1,"type":"supergroup"},` + fields + `}}`)
}

func readOne(t *testing.T, body []byte) channel.Event {
	var bot telegram
	bot.self.Store(&user{ID: 42, Username: "table_bot"})
	batch, err := bot.read(t.Context(), body)
	if err != nil {
		t.Fatal(err)
	}
	return batch.Events[0]
}

func TestContents(t *testing.T) {
	for fields, want := range contents {
		e := readOne(t, inGroup(fields))
		got := e.Text
		for _, f := range e.Files {
			got += fmt.Sprintf(" <%s %s>", f.ID, f.Type)
		}
		if e.Unread != "" {
			got += " !" + e.Unread
		}
		if got != want || e.Kind != channel.Said {
			t.Errorf("%s: got %s %q, want %q", fields, e.Kind, got, want)
		}
	}
}

func TestWhoAMessageIsFor(t *testing.T) {
	for fields, want := range map[string][2]bool{
		`"text":"hi @Table_bot!"`:                {true, false},
		`"text":"hi @table_bot2"`:                {false, true},
		`"text":"a@b.test or https://c.test/@d"`: {false, false},
		`"text":"/start"`:                        {true, false},
		`"text":"/start@table_bot"`:              {true, false},
		`"text":"/start@other_bot"`:              {false, true},
		`"text":"you","entities":[{"type":"text_mention","length":3,"user":{"id":42}}]`:                                 {true, false},
		`"text":"a","reply_to_message":{"from":{"id":42},"text":"@bo"}`:                                                 {true, false},
		`"text":"a","reply_to_message":{"from":{"id":8}}`:                                                               {false, true},
		`"text":"a","reply_to_message":{"from":{"id":7}}`:                                                               {false, false},
		`"text":"a","message_thread_id":5,"is_topic_message":true,"reply_to_message":{"message_id":5,"from":{"id":42}}`: {false, false},
	} {
		if e := readOne(t, inGroup(fields)); [2]bool{e.Addressed, e.ToOthers} != want {
			t.Errorf("%s: got %+v, want %v", fields, e, want)
		}
	}
}

func TestKindsAndAddresses(t *testing.T) {
	edit := func(fields string) string {
		return strings.Replace(string(inGroup(fields)), "message", "edited_message", 1)
	}
	direct := `"text":"a","direct_messages_topic":{"topic_id":5,"user":{"id":7}}`
	for body, want := range map[string]string{
		string(inGroup(`"text":"a","message_thread_id":5`)):                         "said -1 group",
		string(inGroup(`"text":"a","message_thread_id":5,"is_topic_message":true`)): "said -1 5 group",
		string(inGroup(direct)):                                         "said -1 dm5",
		string(inGroup(direct + `,"sender_chat":{"id":-2}`)):            "said -1 dm5 staff",
		string(inGroup(`"migrate_to_chat_id":-100`)):                    "moved -1 -100",
		string(inGroup(`"migrate_from_chat_id":-5`)):                    "moved -5 -1",
		string(inGroup(`"pinned_message":{"text":"a"}`)):                "ignored",
		string(inGroup(`"text":7`)):                                     "malformed",
		edit(`"text":"a"`):                                              "edited -1 group",
		edit(`"voice":{"file_id":"v"},"reply_to_message":{"text":"a"}`): "ignored",
		edit(`"location":{}`):                                           "ignored",
		`{"update_id":1,"poll":{}}`:                                     "unknown",
	} {
		e := readOne(t, []byte(body))
		when := func(is bool, word string) string { return map[bool]string{true: word}[is] }
		got := channel.Join(" ", string(e.Kind), e.Chat, e.Thread, e.MovedTo, when(e.Group, "group"), when(e.Staff, "staff"))
		if got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestTheIDOrdersOneSecond(t *testing.T) {
	dated, undated := readOne(t, inGroup(`"text":"a","date":5`)), readOne(t, inGroup(`"text":"a"`))
	if !dated.Sent.Equal(time.Unix(5, 9)) || !undated.Sent.IsZero() {
		t.Errorf("got %v and %v", dated.Sent, undated.Sent)
	}
}

func FuzzRead(f *testing.F) {
	for fields := range contents {
		f.Add(inGroup(fields))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if e := readOne(t, body); e.Kind == channel.Said && (e.Chat == "0" || e.Text == "" && len(e.Files) == 0) {
			t.Errorf("got %+v", e)
		}
	})
}
