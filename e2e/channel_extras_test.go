package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	yesOrNo  = `"buttons":[{"id":"y","title":"Yes"},{"id":"n","title":"No"}]`
	followUp = `"template":{"name":"follow_up","language":"en","parameters":["Ann"]}`
	// followedUp is how the stand-in shows followUp.
	followedUp = "<template follow_up en [{body [{text Ann}]}]>"
)

func fileWith(mediaType, name, content string) string {
	return fmt.Sprintf(`{"type":%q,"name":%q,"data":%q}`, mediaType, name, base64.StdEncoding.EncodeToString([]byte(content)))
}

// say has staff say something, given the fields of its JSON.
func (s scene) say(fields string) {
	s.Helper()
	header := http.Header{"Content-Type": {"application/json"}}
	if status, body := s.worker.call("POST", "/v1/conversations/"+s.id()+"/say", `{"role":"staff",`+fields+`}`, header); status != http.StatusAccepted {
		s.Fatalf("got %d %s", status, body)
	}
}

// expect checks all that was sent to the scene's conversation.
func (s scene) expect(want ...string) {
	s.Helper()
	s.await(s.T, s.id(), len(want))
	expectTexts(s.T, s.rest(), want...)
}

// question returns the messages that ask "Which?", given how its buttons show and what would stand between both in one message.
func (s scene) question(between, buttons string) []string {
	if s.dialect.manners().buttonsApart {
		return []string{"Which?", buttons}
	}
	return []string{"Which?" + between + buttons}
}

func (s scene) expectAsked(parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(s.asked(), part) {
			s.Errorf("the agent did not get %s in %s", part, s.asked())
		}
	}
}

// bounce has WhatsApp report that the nth message to the person has failed.
func (s scene) bounce(n, code int) {
	s.postAs(post{id: 9, kind: noise}, `"read"`, fmt.Sprintf(`"failed","errors":[{"code":%d}]`, code), ".9=", fmt.Sprint(".", n), "wamid.", "wamid.out.")
}

var extrasCases = map[string]func(s scene){
	"buttons go out, and a tap comes back once": func(s scene) {
		s.post(post{id: 1, text: `{"text":"Which?",` + yesOrNo + `}`})
		asked := s.question("", "<y=Yes><n=No>")
		s.expect(asked...)
		tap := post{id: 2, button: "cancel:77", text: "Q & A"}
		s.post(tap, tap)
		s.expect(append(asked, "Q & A")...)
		s.expectAsked(`"button":"cancel:77"`)
		if _, answered := s.kept(fmt.Sprint("tap ", s.base.chat*1000+20)); answered != s.dialect.manners().answersTaps {
			s.Errorf("the tap was answered: %t", answered)
		}
	},
	"a tap needs the secret and the allow-list": func(s scene) {
		tap := post{id: 1, button: "y", text: "Yes"}
		if status := s.hook(s.dialect.encode(s.fill(tap)), "wrong", time.Now()); status != http.StatusUnauthorized {
			s.Errorf("got %d", status)
		}
		s.expectNothingStored()
		s.base.chat += 500
		s.post(tap)
		s.expectNothingStored()
	},
	"a tap in a thread is its tapper's, and addresses the bot": func(s scene) {
		s.base.thread, s.base.group = 1, s.reports(post{group: true})
		s.post(post{id: 1, thread: 1, user: 502, button: "y", text: "Yes"})
		s.expectLast("Yes$")
		s.expectAsked(`"button":"y"`)
		if s.base.group {
			s.expectAsked(`"author":"502"`)
		}
	},
	"titles that are too long become text": func(s scene) {
		title := strings.Repeat("long ", 16) + "<!here>"
		s.say(`"text":"Which?","buttons":[{"id":"a","title":"` + title + `"}]`)
		if s.dialect.manners().longTitles {
			s.expect(s.question("", "<a="+title+">")...)
			return
		}
		s.expect(s.question("\n\n", "• "+title)...)
	},
	"refused buttons become text": func(s scene) {
		asked := s.question("\n\n", "• Yes\n• No")
		s.fail(map[int]fault{len(asked): revoked})
		s.say(`"text":"Which?",` + yesOrNo)
		s.expect(asked...)
	},
	"files need no text, and a retry repeats none": func(s scene) {
		s.base.thread = 1
		s.fail(map[int]fault{2: throttled})
		files := `{"type":"image/png","name":"map","url":"https://example.com/m.png"},` + fileWith("application/pdf", "", "the bill")
		s.post(post{id: 1, thread: 1, text: `{"text":"","attachments":[` + files + `]}`})
		s.expect(s.dialect.manners().files...)
	},
	"a file that the service does not fetch becomes its link": func(s scene) {
		s.say(`"attachments":[{"type":"text/csv","name":"list","url":"https://example.com/l"},{"type":"image/png","name":"map","url":"https://example.com/gone"}]`)
		if !s.dialect.manners().fetchesLater {
			s.expect("list: https://example.com/l", "map: https://example.com/gone")
			return
		}
		s.await(s.T, s.id(), 2)
		s.bounce(2, 131053)
		s.bounce(2, 131053)
		s.expect("list: https://example.com/l", "<image =https://example.com/gone>", "https://example.com/gone")
	},
	"an upload that is refused takes another form": func(s scene) {
		s.say(`"attachments":[` + fileWith("text/csv", "unscoped.txt", "a,b") + `,` + fileWith("image/png", "strip.png", "narrow") + `]`)
		s.expect(s.dialect.manners().refusedUploads...)
	},
	"a wake-up's reply and a say reach the thread": func(s scene) {
		s.base.thread = 2
		s.post(post{id: 1, thread: 2, text: `{"text":"Booked.","effects":{"wake":{"after":"1s"}}}`})
		s.expect("Booked.", "How was it?")
		s.say(`"text":"This is Bo.",` + followUp)
		s.expect("Booked.", "How was it?", "This is Bo.")
	},
	"a template alone is only for a service that has them": func(s scene) {
		s.say(followUp)
		if !s.dialect.manners().templates {
			s.awaitIn("/v1/failures", s.failure("has no templates"))
			return
		}
		s.expect(followedUp)
		s.post(post{id: 1, text: "recall"})
		s.expectLast(`template follow_up: Ann`)
	},
}

var whatsAppExtrasCases = map[string]func(s scene){
	"more buttons or longer titles make a list, and a long text leaves them a message": func(s scene) {
		text := strings.Repeat("word ", 300) + "end"
		s.say(`"text":"` + text + `","buttons":[{"id":"a","title":"The table by the window, for six"}]`)
		s.say(`"text":"When?","buttons":[{"id":"1","title":"1"},{"id":"2","title":"2"},{"id":"3","title":"3"},{"id":"4","title":"4"}]`)
		s.expect(text, "• The table by the window, for six<row a=The table by the window, for six>", "When?<row 1=1><row 2=2><row 3=3><row 4=4>")
	},
	"after 24 hours the template replaces every piece": func(s scene) {
		s.post(post{id: 1, age: 25 * time.Hour, text: `{"text":"Booked.","effects":{"wake":{"after":"1s"}}}`})
		s.expect("Booked.", followedUp)
		s.say(`"text":"Your bill.","attachments":[` + fileWith("application/pdf", "", "the bill") + `],` + followUp)
		s.expect("Booked.", followedUp, followedUp)
		s.post(post{id: 2, text: "recall"})
		s.expectLast("How was it.*Your bill")
	},
	"a closed window that only Meta knows of gets the template too": func(s scene) {
		s.post(post{id: 1, text: "hi"})
		s.expect("hi")
		s.fail(map[int]fault{2: blocked})
		s.say(`"text":"refused at once",` + followUp)
		s.say(`"text":"refused later",` + followUp)
		s.expect("hi", followedUp, "refused later")
		s.bounce(3, 131047)
		s.bounce(3, 131047)
		s.expect("hi", followedUp, "refused later", followedUp)
		s.bounce(4, 131047)
		s.awaitIn("/v1/failures", s.failure("window has closed"))
	},
	"without a template the failure says why": func(s scene) {
		s.fail(map[int]fault{1: blocked})
		s.say(`"text":"Which?",` + yesOrNo)
		s.awaitIn("/v1/failures", s.failure("window has closed; name a template"))
		s.expect()
	},
	"a say follows a person who has hidden their number": func(s scene) {
		number := `"from":"` + s.dialect.chatID(s.base) + `"`
		s.postAs(post{id: 1, text: "one"}, number, number+`,"from_user_id":"US.1"`)
		s.expect("one")
		s.postAs(post{id: 2, text: "two"}, number, `"from_user_id":"US.1"`)
		s.await(s.T, "whatsapp:US.1:7000", 1)
		s.say(`"text":"This is Bo."`)
		expectTexts(s.T, s.await(s.T, "whatsapp:US.1:7000", 2), "two", "This is Bo.")
	},
	"a say does not reach the next owner of a number": func(s scene) {
		number := `"from":"` + s.dialect.chatID(s.base) + `"`
		s.postAs(post{id: 1, text: "one"}, number, number+`,"from_user_id":"US.2"`)
		s.expect("one")
		s.postAs(post{id: 2, text: "two"}, number, number+`,"from_user_id":"US.3"`)
		s.say(`"text":"Your results."`)
		s.awaitIn("/v1/failures", s.failure("someone else"))
		s.expect("one", "two")
	},
}

func TestButtonsFilesAndSpeakingFirst(t *testing.T) {
	besideChaos(t)
	eachChannel(t, func(t *testing.T, w *wire) {
		cases := maps.Clone(extrasCases)
		maps.Copy(cases, w.dialect.manners().extras)
		var allowed []string
		for chat := range len(cases) {
			allowed = append(allowed, w.dialect.chatID(post{chat: chat + 1}), w.dialect.chatID(post{chat: chat + 1, group: true}))
		}
		worker := newRig(t).serve(w.settings("LEASE_TTL=20s", "ADDRESSED_ONLY=true", strings.ToUpper(w.dialect.name())+"_ALLOW="+strings.Join(allowed, ","))...)
		var running sync.WaitGroup
		for i, name := range slices.Sorted(maps.Keys(cases)) {
			running.Go(func() {
				t.Run(name, func(t *testing.T) { cases[name](scene{t, w, worker, post{chat: i + 1, at: time.Now()}}) })
			})
		}
		running.Wait()
	})
}
