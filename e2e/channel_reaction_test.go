package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

// reaction is an emoji that is put on the bot's nth message in a conversation, or taken off it. Ids rise with time.
type reaction struct {
	id, on, user int
	emoji        string // a 👍 unless it is set
	off          bool
}

// reactingDialect is a service that reports reactions.
type reactingDialect interface {
	// encodeReaction takes the chat, the user and the time from p.
	encodeReaction(p post, r reaction) string
}

func (a telegramAPI) encodeReaction(p post, r reaction) string {
	chatType, before, after := "private", "", `{"type":"emoji","emoji":"`+strings.TrimSuffix(r.emoji, "🏽")+`"}` // Telegram has no skin tones.
	if p.group {
		chatType = "supergroup"
	}
	if r.off {
		before, after = after, before
	}
	return fmt.Sprintf(`{"update_id":%d,"message_reaction":{"chat":{"id":%s,"type":%q},"message_id":%d,"user":{"id":%d,"is_bot":false,"first_name":"%[5]d"},`+
		`"date":%d,"old_reaction":[%s],"new_reaction":[%s]}}`, p.chat*1000+r.id, a.chatID(p), chatType, 1000+r.on, p.user, p.at.Unix(), before, after)
}

func (a slackAPI) encodeReaction(p post, r reaction) string {
	kind, name := "reaction_added", map[string]string{"👍": "+1", "👍🏽": "+1::skin-tone-4", "👎": "-1"}[r.emoji]
	if r.off {
		kind = "reaction_removed"
	}
	return fmt.Sprintf(`{"type":"event_callback","api_app_id":"ASELF","event_id":"Ev%d","authorizations":[{"user_id":"UBOT","is_bot":true}],"event":{"type":%q,`+
		`"user":"%d","reaction":%q,"item_user":"UBOT","item":{"type":"message","channel":%q,"ts":"1.%d"},"event_ts":"%d.000000"}}`, r.id, kind, p.user, name, a.chatID(p), r.on, p.at.Unix())
}

func (a whatsAppAPI) encodeReaction(p post, r reaction) string {
	emoji := `,"emoji":"` + r.emoji + `"`
	if r.off {
		emoji = ""
	}
	p.id = 100 + r.id
	return strings.Replace(a.encode(p), `"type":"text","text":{"body":""}`, fmt.Sprintf(`"type":"reaction","reaction":{"message_id":"wamid.out.%s.%d"%s}`, a.chatID(p), r.on, emoji), 1)
}

func (s scene) reactionBody(r reaction) string {
	r.emoji = cmp.Or(r.emoji, "👍")
	p := s.fill(post{thread: s.base.thread, user: cmp.Or(r.user, s.base.chat), age: -time.Duration(r.id) * time.Second})
	return s.dialect.(reactingDialect).encodeReaction(p, r)
}

func (s scene) react(reactions ...reaction) {
	s.Helper()
	for _, r := range reactions {
		s.deliver(s.reactionBody(r))
	}
}

// ask has the bot send the question as its first message.
func (s scene) ask() {
	s.Helper()
	s.post(post{id: 1, thread: s.base.thread, mention: s.base.group, text: `{"text":"Book it?"}`})
	s.await(s.T, s.id(), 1)
	s.rest()
}

func (s scene) operate(method, path, body string) {
	s.Helper()
	if status, answer := s.worker.call(method, "/v1/conversations/"+s.id()+path, body, http.Header{"Authorization": {"Bearer admin"}}); status >= 300 {
		s.Fatalf("%s %s: %d %s", method, path, status, answer)
	}
}

const (
	theQuestion = "Book it?"
	theAnswer   = "[replying to: Book it?] 👍"
)

// reactionCases is what every service with reactions must do.
var reactionCases = map[string]func(s scene){
	"a thumb on a question is answered once": func(s scene) {
		s.ask()
		thumb := reaction{id: 1, on: 1, emoji: "👍🏽"}
		s.react(thumb, thumb)
		s.rest()
		s.react(thumb, reaction{id: 2, on: 1, emoji: "👍🏽", off: true}, reaction{id: 3, on: 1})
		want := theAnswer + "🏽"
		if s.dialect.name() == "telegram" {
			want = theAnswer
		}
		expectTexts(s.T, s.rest(), theQuestion, want)
	},
	"other reactions store nothing": func(s scene) {
		s.react(reaction{id: 1, on: 1})
		s.expectNothingStored()
		s.ask()
		s.operate("POST", "/say", `{"role":"assistant","text":"See https://example.com/?a=1"}`)
		s.await(s.T, s.id(), 2)
		s.rest()
		s.react(reaction{id: 2, on: 1, emoji: "👎"}, reaction{id: 3, on: 2}, reaction{id: 4, on: 9})
		if s.dialect.name() == "slack" { // The others do not report the bot's own.
			s.deliver(strings.Replace(s.reactionBody(reaction{id: 5, on: 1, user: 77}), `"user":"77"`, `"user":"UBOT"`, 1))
		}
		if _, log := s.get("/v1/conversations/" + s.id()); regexp.MustCompile(`👍|👎|"delete"`).MatchString(log) {
			s.Errorf("stored %s", log)
		}
	},
	"a question that was answered in words is closed": func(s scene) {
		s.ask()
		s.post(post{id: 2, text: "no"})
		s.rest()
		s.react(reaction{id: 1, on: 1})
		expectTexts(s.T, s.rest(), theQuestion, "no")
	},
	"a question that was answered in a thread of its own is closed": func(s scene) {
		s.ask()
		want := []string{theQuestion, theAnswer} // On the other services a thread hangs from no message.
		if s.dialect.name() == "slack" {
			want = want[:1]
		}
		s.postAs(post{id: 2, thread: 1, text: "no"}, `"thread_ts":"1700000000.000001"`, `"thread_ts":"1.1"`)
		s.react(reaction{id: 1, on: 1})
		expectTexts(s.T, s.rest(), want...)
	},
	"a thumb can be taken back, in either order, and given again": func(s scene) {
		s.ask()
		removal := reaction{id: 2, on: 1, off: true}
		s.stalled.Store(s.id(), true)
		s.react(reaction{id: 1, on: 1}, removal, reaction{id: 4, on: 1, off: true}, reaction{id: 3, on: 1})
		expectTexts(s.T, s.rest(), theQuestion)
		s.stalled.Delete(s.id())
		s.react(reaction{id: 5, on: 1}, removal)
		expectTexts(s.T, s.rest(), theQuestion, theAnswer)
	},
	"a thumb finds its thread": func(s scene) {
		s.base.thread = 1
		s.ask()
		other := s
		other.base.thread = 2
		// The stand-ins number the messages of each thread from 1, so this question is the second.
		other.operate("POST", "/say", `{"role":"assistant","text":"Hello."}`)
		other.operate("POST", "/say", `{"role":"assistant","text":"Tea?"}`)
		other.await(s.T, other.id(), 2)
		other.react(reaction{id: 2, on: 2})
		expectTexts(s.T, other.rest(), "Hello.", "Tea?", "[replying to: Tea?] 👍")
		s.react(reaction{id: 1, on: 1})
		expectTexts(s.T, s.rest(), theQuestion, theAnswer)
	},
	"a thumb may overtake the answer to the send": func(s scene) {
		s.base.thread = 1
		status := make(chan int, 1)
		s.chat(s.id(), func(c *chatLog) {
			c.onTry = func(try int) {
				if try == 1 {
					go func() { status <- s.hook(s.reactionBody(reaction{id: 1, on: 1}), channelSecret, time.Now()) }()
					time.Sleep(300 * time.Millisecond)
				}
			}
		})
		s.ask()
		if testkit.Receive(s, status) != http.StatusOK { // The service would send it again.
			s.react(reaction{id: 1, on: 1})
		}
		expectTexts(s.T, s.await(s.T, s.id(), 2), theQuestion, theAnswer)
	},
	"in a pause a thumb is kept and not answered": func(s scene) {
		s.ask()
		s.operate("POST", "/pause", `{}`)
		s.react(reaction{id: 1, on: 1})
		s.awaitIn("/v1/conversations/"+s.id(), "👍")
		expectTexts(s.T, s.rest(), theQuestion)
	},
	"a thumb does not bring back what was erased": func(s scene) {
		s.base.thread = 1
		s.ask()
		s.operate("DELETE", "", "")
		s.react(reaction{id: 1, on: 1})
		s.expectNothingStored()
	},
	"a stranger's thumb is left out": func(s scene) {
		s.base.chat = 99
		s.operate("POST", "/say", `{"role":"assistant","text":"Book it?"}`)
		s.await(s.T, s.id(), 1)
		s.react(reaction{id: 1, on: 1})
		expectTexts(s.T, s.rest(), theQuestion)
	},
	"a thumb from staff neither answers nor pauses": func(s scene) {
		s.base.group = s.reports(post{group: true})
		s.ask()
		byStaff := s.reactionBody(reaction{id: 1, on: 1, user: staffUser})
		s.deliver(strings.NewReplacer(`"field":"messages"`, `"field":"smb_message_echoes"`, `"messages":[{"from"`, `"message_echoes":[{"to"`).Replace(byStaff))
		expectTexts(s.T, s.rest(), theQuestion)
		s.react(reaction{id: 2, on: 1})
		s.expectLast(regexp.QuoteMeta(theAnswer) + "$")
	},
}

func TestAThumbOnAQuestionIsAnAnswer(t *testing.T) {
	besideChaos(t)
	eachChannel(t, func(t *testing.T, w *wire) {
		if _, reacts := w.dialect.(reactingDialect); !reacts {
			return
		}
		var allowed []string
		for chat := range len(reactionCases) {
			allowed = append(allowed, w.dialect.chatID(post{chat: chat + 1}), w.dialect.chatID(post{chat: chat + 1, group: true}))
		}
		prefix := strings.ToUpper(w.dialect.name())
		settings := w.settings("TOKEN=admin", "LEASE_TTL=20s", "ADDRESSED_ONLY=true", prefix+"_ALLOW="+strings.Join(allowed, ","))
		if w.dialect.encode(post{group: true}) != "" {
			settings = append(settings, fmt.Sprint(prefix, "_STAFF=", staffUser))
		}
		worker := newRig(t).serve(settings...)
		var running sync.WaitGroup
		for i, name := range slices.Sorted(maps.Keys(reactionCases)) {
			running.Go(func() {
				t.Run(name, func(t *testing.T) { reactionCases[name](scene{t, w, worker, post{chat: i + 1, at: time.Now()}}) })
			})
		}
		running.Wait()
		if strings.Contains(worker.output(), "does not end in a conversation key") {
			t.Error("a worker took an alias for input")
		}
	})
}
