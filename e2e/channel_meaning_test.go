package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
)

// asked returns the last request that the agent got for the scene's conversation.
func (s scene) asked() (request string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, prompt := range s.prompts {
		if strings.Contains(prompt, `"conversation":"`+s.id()+`"`) {
			request = prompt
		}
	}
	return request
}

// postAs sends a post with parts of its webhook replaced, for what only one service can say.
func (s scene) postAs(p post, oldAndNew ...string) {
	s.Helper()
	s.deliver(strings.NewReplacer(oldAndNew...).Replace(s.dialect.encode(s.fill(p))))
}

func (s scene) expectLast(pattern string) {
	s.Helper()
	if texts := s.rest().texts; len(texts) == 0 || !regexp.MustCompile(pattern).MatchString(texts[len(texts)-1]) {
		s.Errorf("sent %.200q, want %s last", texts, pattern)
	}
}

// meaningCases is how every channel keeps what was meant.
var meaningCases = map[string]func(s scene){
	"markdown is shown as it was meant": func(s scene) {
		s.post(post{id: 1, text: "markdown"})
		expectTexts(s.T, s.rest(), s.dialect.manners().markdown)
	},
	"messages are read in the order in which they were written": func(s scene) {
		s.post(post{id: 2, text: "no, five"}, post{id: 1, text: "a table for two", age: 3 * time.Second})
		expectTexts(s.T, s.rest(), "a table for two\nno, five")
	},
	"an old message shows its age": func(s scene) {
		s.post(post{id: 1, text: "in an hour?", age: 20 * time.Hour})
		expectTexts(s.T, s.rest(), "[written 20 hours ago] in an hour?")
	},
	"an agent gets /new as text": func(s scene) {
		s.post(post{id: 1, text: "/new"})
		expectTexts(s.T, s.rest(), "/new")
	},
	"an agent fetches a file with no token of the service": func(s scene) {
		s.post(post{id: 1, image: true})
		s.rest()
		var turn struct {
			Pending [1]struct{ Attachments [1]struct{ ID string } }
		}
		_ = json.Unmarshal([]byte(s.asked()), &turn) // The id is then empty.
		if status, body := s.get("/v1/conversations/" + s.id() + "/files/" + turn.Pending[0].Attachments[0].ID); status != http.StatusOK || body != imageBytes {
			s.Errorf("got %d %s", status, body)
		}
	},
}

var telegramCases = map[string]func(s scene){
	"refused markup goes again as plain text": func(s scene) {
		s.fail(map[int]fault{1: markupRefused})
		s.post(post{id: 1, text: "markdown"})
		expectTexts(s.T, s.rest(), "Closed: see details (https://example.com/h) <!channel>")
	},
	"a supergroup goes on with its group's history and place on the allow-list": func(s scene) {
		s.base.group = true
		group, supergroup := `"id":`+s.dialect.chatID(s.base), `"id":-77`
		s.post(post{id: 1, text: "lunch?"})
		s.postAs(post{id: 2, text: "x"}, `"text":"x"`, `"migrate_to_chat_id":-77`)
		s.postAs(post{id: 1, mention: true, text: "recall"}, group, supergroup) // It counts from 1 again.
		expectTexts(s.T, s.await(s.T, "telegram:-77", 1), "[{user lunch? []}]")
		expectTexts(s.T, s.rest())
	},
	"a voice note that is replied to stays its speaker's": func(s scene) {
		s.base.group = true
		voice := `"reply_to_message":{"message_id":1,"from":{"id":502,"first_name":"Bo"},"voice":{"file_id":"v"}},"text"`
		s.postAs(post{id: 2, user: 501, mention: true, text: "sure?"}, `"text"`, voice)
		expectTexts(s.T, s.rest(), "501: [replying to: Bo: [attached audio/ogg]] @Table_Bot sure?")
		if asked := s.asked(); !strings.Contains(asked, `"history":[{"id":"4242-1","role":"user","text":"","author":"Bo","attachments":[{"type":"audio/ogg"`) {
			s.Errorf("the agent got %s", asked)
		}
	},
	"direct messages to a channel stay apart": func(s scene) {
		s.base.group = true
		for person := range 2 {
			topic := fmt.Sprintf(`"direct_messages_topic":{"topic_id":%d,"user":{"id":%[1]d}},"text"`, 501+person)
			s.postAs(post{id: 1 + person, user: 501 + person, text: fmt.Sprint("I am ", person)}, `"text"`, topic)
		}
		for person := range 2 {
			expectTexts(s.T, s.await(s.T, fmt.Sprint(s.id(), ":dm", 501+person), 1), fmt.Sprint("I am ", person))
		}
	},
}

var slackCases = map[string]func(s scene){
	"a thread begins with its root, and goes on without mentions": func(s scene) {
		s.base.group, s.base.thread = true, 1
		s.post(post{id: 1, thread: 1, user: 501, mention: true, text: "recall"})
		expectTexts(s.T, s.rest(), "[{user the root []}]")
		s.post(post{id: 2, thread: 1, user: 501, text: "staging"})
		s.expectLast("^501: staging$")
		s.post(post{id: 3, thread: 1, user: 502, text: "nice"}, post{id: 4, thread: 1, user: 501, text: "thanks, Bo"})
		s.expectLast("^501: staging$")
	},
	"a thread on one's own question needs no mention": func(s scene) {
		s.base.group = true
		root := fmt.Sprintf("%d.%06d", s.base.at.Unix(), 1)
		s.post(post{id: 1, user: 501, mention: true, text: "restart"})
		s.postAs(post{id: 2, thread: 1, user: 501, text: "staging"}, "1700000000.000001", root)
		expectTexts(s.T, s.await(s.T, s.id()+":"+root, 1), "501: staging")
	},
	"a thread's copy of its root follows an edit": func(s scene) {
		s.base.group = true
		root := fmt.Sprintf("%d.%06d", s.base.at.Unix(), 1)
		thread, inThread := s.id()+":"+root, []string{"1700000000.000001", root}
		s.post(post{id: 1, text: "row 7"})
		s.postAs(post{id: 2, thread: 1, user: 502, text: "hm"}, inThread...)
		s.postAs(post{id: 1, thread: 1, kind: edited, text: "row 8"}, inThread...)
		s.postAs(post{id: 3, thread: 1, mention: true, text: "recall"}, inThread...)
		expectTexts(s.T, s.await(s.T, thread, 1), "[{user row 8 []} {user hm []}]")
	},
}

var whatsAppCases = map[string]func(s scene){
	"a reply has the words that it quotes": func(s scene) {
		person := s.dialect.chatID(s.base)
		quoting := func(id int, quoted string) {
			s.postAs(post{id: id, text: "this"}, `"type"`, `"context":{"id":"`+quoted+`"},"type"`)
		}
		s.post(post{id: 1, text: "tulips"})
		s.rest()
		s.post(post{id: 1, kind: edited, text: "roses"})
		quoting(2, "wamid."+person+".1=")
		s.post(post{id: 2, kind: edited, text: "that"})
		quoting(3, "wamid.out."+person+".1")
		quoting(4, "wamid.unknown")
		expectTexts(s.T, s.rest(), "tulips", "[replying to: roses] that\n[replying to: tulips] this\n[replying to: [a message that is not on record]] this")
	},
	"a person who hides their number keeps their conversation": func(s scene) {
		number := `"from":"` + s.dialect.chatID(s.base) + `"`
		s.post(post{id: 1, text: "one"}) // It has no user id, like all that the first release stored.
		s.postAs(post{id: 2, text: "two"}, number, number+`,"from_user_id":"US.1"`)
		s.rest()
		s.postAs(post{id: 3, text: "recall"}, number, `"from_user_id":"US.1"`)
		expectTexts(s.T, s.await(s.T, "whatsapp:US.1:7000", 1), "[{user one []} {user two []} {assistant one\ntwo []}]")
		s.rest()
		s.worker.call("DELETE", "/v1/conversations/"+s.id(), "", http.Header{"Authorization": {"Bearer admin"}})
		s.postAs(post{id: 4, text: "anew"}, number, number+`,"from_user_id":"US.4"`) // No alias is left to keep the number taken.
		s.awaitIn("/v1/conversations/"+s.id(), "anew")
	},
	"the next owner of a number starts afresh": func(s scene) {
		number := `"from":"` + s.dialect.chatID(s.base) + `"`
		s.postAs(post{id: 1, text: "secret"}, number, number+`,"from_user_id":"US.2"`)
		s.rest()
		s.postAs(post{id: 2, text: "recall"}, number, number+`,"from_user_id":"US.3"`)
		expectTexts(s.T, s.await(s.T, s.id(), 2), "secret", "[]")
		s.post(post{id: 3, text: "recall"}) // It has only the number.
		if texts := s.await(s.T, s.id(), 3).texts; strings.Contains(texts[2], "secret") {
			s.Errorf("sent %q", texts)
		}
	},
	"another business's number is left out": func(s scene) {
		s.base.thread = 9
		s.post(post{id: 1, thread: 9, text: "hi"})
		s.expectNothingStored()
	},
	"a failure that is reported later is listed, forgotten, and can be retried": func(s scene) {
		report := func() {
			s.postAs(post{id: 9, kind: noise}, `"read"`, `"failed","errors":[{"code":131047}]`, ".9=", ".1", "wamid.", "wamid.out.")
		}
		s.post(post{id: 1, text: "hi"})
		s.await(s.T, s.id(), 1)
		report()
		s.awaitIn("/v1/conversations/"+s.id(), `"kind":"bounce","summary":"[^"]*window has closed`)
		s.post(post{id: 2, text: "recall"})
		expectTexts(s.T, s.rest(), "hi", "[{user hi []}]")
		s.retry("window has closed")
		expectTexts(s.T, s.await(s.T, s.id(), 3), "hi", "[{user hi []}]", "hi")
		report()
		if _, listed := s.get("/v1/failures"); strings.Contains(listed, s.id()) {
			s.Errorf("a repeated report listed it again: %s", listed)
		}
	},
}

func TestABuiltInModelStartsOverOnNew(t *testing.T) {
	besideChaos(t)
	eachChannel(t, func(t *testing.T, w *wire) {
		s := scene{t, w, newRig(t).serve(w.settings("MODEL_KIND=echo", "ECHO_DELAY=0s", "REPLY_FORMAT=verbatim")...), post{chat: 1, at: time.Now()}}
		s.post(post{id: 1, text: "**secret**"})
		s.await(t, s.id(), 1)
		s.post(post{id: 2, text: " /New"}, post{id: 2, text: " /New"})
		if texts := s.rest().texts; len(texts) != 2 || !strings.Contains(texts[0], "**secret**") || texts[1] != "The history is cleared." {
			t.Errorf("sent %q", texts)
		}
		s.post(post{id: 4, text: "later"})
		s.await(t, s.id(), 3)
		s.post(post{id: 3, text: "/new", age: time.Hour})
		s.rest()
		if _, timeline := s.get("/v1/conversations/" + s.id()); strings.Count(timeline, `"kind":"reset"`) != 1 {
			t.Errorf("want one reset, and none for the command that came late: %s", timeline)
		}
	})
}
