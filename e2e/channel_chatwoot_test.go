package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

// changed has Chatwoot report a change of the conversation. The id orders it among the posts.
func (s scene) changed(id int, status, attribute, value string) {
	s.Helper()
	s.deliver(fmt.Sprintf(`{"event":"conversation_updated","account":{"id":1},%s,"changed_attributes":[{%q:{"previous_value":null,"current_value":%s}}]}`,
		chatwootConversation(s.fill(post{id: id}), status), attribute, value))
}

func (s scene) setStatus(id int, status string) {
	s.Helper()
	s.changed(id, status, "status", quoted(status))
}

func (s scene) postWhile(status string, p post) {
	s.Helper()
	s.postAs(p, `"pending"`, quoted(status))
}

func (s scene) awaitKept(what, want string) {
	s.Helper()
	testkit.Eventually(s, what+" to be "+want, func() bool {
		got, _ := s.kept(what + " " + s.id())
		return got == want
	})
}

func (s scene) awaitState(state string) {
	s.Helper()
	s.awaitIn("/v1/conversations/"+s.id(), `"state":"`+state+`"`)
}

// retryHandover waits for a handover to fail, and retries it as an operator would.
func (s scene) retryHandover(status string) {
	s.Helper()
	path := "/v1/conversations/" + s.id()
	s.awaitIn("/v1/failures", s.failure("the handover failed"))
	_, timeline := s.get(path)
	seq := regexp.MustCompile(`"retryable":\[(\d+)`).FindStringSubmatch(timeline)[1]
	if code, body := s.worker.call("POST", path+"/failures/"+seq+"/retry", "", http.Header{}); code >= 300 {
		s.Fatalf("got %d %s", code, body)
	}
	s.awaitKept("status", status)
	s.awaitState("paused")
	if _, timeline = s.get(path); strings.Contains(timeline, "retryable") {
		s.Errorf("it is still listed: %s", timeline)
	}
}

const handingOver = `{"text":"Bo will help.","effects":{"pause":{}}}`

var chatwootCases = map[string]func(s scene){
	"a handover opens the conversation after the reply, and pending gives it back": func(s scene) {
		s.post(post{id: 1, text: handingOver})
		s.awaitKept("status", "open after 1")
		s.post(post{id: 2, text: "hello?"}) // It was written just before that.
		s.awaitState("paused")
		s.setStatus(3, "open")
		s.postWhile("open", post{id: 4, kind: staffReply, user: staffUser, text: "Here I am."})
		s.setStatus(5, "pending")
		s.post(post{id: 6, text: "recall"})
		s.await(s.T, s.id(), 2)
		s.expectLast(`{user hello\? \[\]} {staff Here I am. \[\]}\]$`)
	},
	"a message gives a conversation back though both events were missed": func(s scene) {
		s.post(post{id: 1, text: handingOver})
		s.awaitState("paused")
		s.post(post{id: 2, text: "back again", age: -time.Hour})
		s.expect("Bo will help.", "back again")
	},
	"nobody waits in a resolved conversation, until it is opened again": func(s scene) {
		s.post(post{id: 1, text: handingOver})
		s.awaitKept("status", "open after 1")
		s.awaitIn("/v1/conversations/"+s.id(), `"handover":true,"left":0`)
		s.setStatus(2, "resolved")
		s.postWhile("resolved", post{id: 3, text: "five stars"})
		s.postWhile("open", post{id: 4, text: "one more thing"})
		s.awaitIn("/v1/conversations/"+s.id(), `"text":"one more thing","left":1`)
	},
	"a handover needs no reply, and is retried": func(s scene) {
		s.uploads.Store("trouble "+s.id(), func() {})
		s.post(post{id: 1, text: `{"text":"","effects":{"pause":{}}}`})
		s.awaitKept("status", "open after 0")
		s.awaitState("paused")
	},
	"a reply stays in the history though staff are quicker than its handover": func(s scene) {
		s.uploads.Store("trouble "+s.id(), func() { s.setStatus(2, "open") })
		s.post(post{id: 1, text: handingOver})
		s.awaitState("paused")
		s.setStatus(3, "pending")
		s.post(post{id: 4, text: "recall"})
		s.await(s.T, s.id(), 2)
		s.expectLast("{assistant Bo will help")
	},
	"a handover is made though its reply is refused": func(s scene) {
		s.fail(map[int]fault{1: revoked})
		s.post(post{id: 1, text: handingOver})
		s.awaitKept("status", "open after 0")
		s.awaitIn("/v1/failures", s.failure("set a new"))
	},
	"events that come late or twice do not take the conversation back": func(s scene) {
		late := post{id: 2, kind: staffReply, user: staffUser, text: "Done."}
		s.setStatus(4, "pending")
		s.setStatus(1, "open")
		s.post(late, late)
		s.changed(3, "pending", "assignee_id", "9")
		s.post(post{id: 5, text: "hi"})
		s.expect("hi")
		s.awaitKept("status", "")
		s.setStatus(6, "open")
		s.setStatus(4, "pending")
		s.awaitState("paused")
	},
	"the newest of events that come at once counts": func(s scene) {
		var posting sync.WaitGroup
		for id, status := range []string{"open", "pending", "snoozed", "open", "resolved", "pending"} {
			posting.Go(func() { s.setStatus(id+1, status) })
		}
		posting.Wait()
		s.awaitState("idle")
	},
	"staff who step in get the conversation": func(s scene) {
		s.changed(1, "pending", "assignee_id", "9")
		s.awaitKept("status", "open after 0")
		s.post(post{id: 2, text: "hello?"})
		s.awaitIn("/v1/conversations/"+s.id(), `"why":"a member of staff was assigned`)
		s.setStatus(3, "pending")
		s.postAs(post{id: 4, text: "hi"}, `"assignee":null`, `"assignee":{"id":9,"type":"user"}`)
		s.expect("hi")
		s.post(post{id: 5, kind: staffReply, user: staffUser, text: "Let me."})
		s.awaitKept("status", "open after 1")
		s.awaitState("paused")
	},
	"the handover after a staff reply is retried": func(s scene) {
		s.uploads.Store("trouble "+s.id(), func() {})
		s.post(post{id: 1, kind: staffReply, user: staffUser, text: "Let me."})
		s.awaitKept("status", "open after 0")
	},
	"a handover that is refused is a failure, which an operator can retry": func(s scene) {
		s.uploads.Store("denied "+s.id(), true)
		s.changed(1, "pending", "assignee_id", "9")
		s.retryHandover("open after 0")
	},
	"the retry of a handover repeats no reply": func(s scene) {
		s.uploads.Store("denied "+s.id(), true)
		s.post(post{id: 1, text: handingOver})
		s.retryHandover("open after 1")
	},
	"a message's own status stands in for an event that was missed": func(s scene) {
		s.postWhile("open", post{id: 1, text: "for staff"})
		s.awaitIn("/v1/conversations/"+s.id(), `"why":"the conversation is open in Chatwoot`)
		s.setStatus(2, "resolved")
		s.post(post{id: 4, text: "one more thing"})
		s.expect("one more thing")
	},
	"notes and activity are nobody's words": func(s scene) {
		s.postAs(post{id: 1, kind: staffReply, user: staffUser, text: "a difficult one"}, `"private":false`, `"private":true`)
		s.postAs(post{id: 2, text: "a note"}, `"private":false`, `"private":true`)
		s.postAs(post{id: 3, text: "Bo added a label"}, "incoming", "activity")
		s.postAs(post{id: 4, text: "Give us your e-mail"}, "incoming", "template")
		s.changed(5, "pending", "priority", `"high"`)
		s.expectNothingStored()
	},
	"a model's text is not run as Liquid, and the typing sign ends": func(s scene) {
		text := "{{contact.email}} {% endraw %}{{1}} `{% endraw %}{{2}}` {`x`"
		s.post(post{id: 1, text: text})
		s.expect(text)
		s.awaitKept("typing ended", "yes")
	},
	"a later failure is a bounce": func(s scene) {
		s.post(post{id: 1, text: "hi"})
		s.expect("hi")
		s.postAs(post{id: 1001, kind: noise}, "message_created", "message_updated", `"content_attributes":{}`, `"content_attributes":{"external_error":"131047: Re-engagement message"}`)
		s.awaitIn("/v1/failures", s.failure("Re-engagement"))
	},
	"an inbox has the limits of its service": func(s scene) {
		text := strings.Repeat("word ", 250) + "end"
		s.postAs(post{id: 1, text: `{"text":"` + text + `",` + yesOrNo + `}`}, "WebWidget", "Instagram")
		if texts := s.await(s.T, s.id(), 2).texts; len(texts[0]) > 1000 || strings.Join(texts, " ") != text+"\n\n• Yes\n• No" {
			s.Errorf("sent %q", texts)
		}
	},
	"an update does not bring back what was erased": func(s scene) {
		path := "/v1/conversations/" + s.id()
		s.post(post{id: 1, text: "my address"})
		s.expect("my address")
		if status, body := s.worker.call("DELETE", path, "", http.Header{}); status != http.StatusNoContent {
			s.Fatalf("got %d %s", status, body)
		}
		s.post(post{id: 1, kind: edited, text: "my address"})
		s.post(post{id: 2, kind: edited, text: "my address", age: 365 * 24 * time.Hour})
		if _, timeline := s.get(path); strings.Contains(timeline, "my address") {
			s.Errorf("it is back: %s", timeline)
		}
	},
	"a reply to a picture has that picture": func(s scene) {
		s.post(post{id: 1, text: "look", image: true})
		s.await(s.T, s.id(), 1)
		s.postAs(post{id: 2, text: "this one"}, `"content_attributes":{}`, `"content_attributes":{"in_reply_to":1}`)
		s.awaitIn("/v1/conversations/"+s.id(), `attached image/jpeg. look. this one`)
	},
	"a producer cannot name a file": func(s scene) {
		message := `{"attachments":[{"type":"image/jpeg"}],"metadata":{"channel":"chatwoot","files":["` + s.url + `/rails/active_storage/forged"]}}`
		if status, body := s.worker.call("POST", "/v1/conversations/"+s.id()+"/messages", message, http.Header{"Content-Type": {"application/json"}}); status != http.StatusAccepted {
			s.Fatalf("got %d %s", status, body)
		}
		s.await(s.T, s.id(), 1) // The stand-in fails the test if it is asked for that.
	},
}

func TestChatwootGetsAHandoverThroughACrash(t *testing.T) {
	besideChaos(t)
	w := startWire(t, chatwootAPI{})
	s := scene{t, w, newRig(t).serve(w.settings()...), post{chat: 1, at: time.Now()}}
	killed := make(chan struct{})
	w.uploads.Store("trouble "+s.id(), func() {
		s.worker.kill()
		close(killed)
	})
	s.post(post{id: 1, text: handingOver})
	testkit.Receive(t, killed)
	s.worker.start()
	s.awaitKept("status", "open after 1")
	s.expect("Bo will help.")
}

func TestChatwootsStaffGetWhatTheBotCannotAnswer(t *testing.T) {
	besideChaos(t)
	w := startWire(t, chatwootAPI{})
	worker := newRig(t).serve(w.settings("LOOP_LIMIT=1")...)
	failing := scene{t, w, worker, post{chat: 1, at: time.Now()}}
	failing.post(post{id: 1, text: `{"text":"Soon.","effects":{"pause":{"for":"never"}}}`})
	looping := scene{t, w, worker, post{chat: 2, at: time.Now()}}
	looping.post(post{id: 1, text: "ping"})
	looping.expect("ping")
	w.uploads.Store("trouble "+looping.id(), func() {})
	looping.post(post{id: 2, text: "ping"})
	looping.awaitKept("status", "open after 1")
	failing.awaitKept("status", "open after 1")
	failing.expectLast("^Sorry")
}

func TestChatwootsFilesOutlastItsWebhookSecret(t *testing.T) {
	besideChaos(t)
	w := startWire(t, chatwootAPI{})
	r := newRig(t).outside(1)
	s := scene{t, w, r.serve(w.settings()...), post{chat: 1, at: time.Now()}}
	s.post(post{id: 1, text: "look", image: true})
	s.await(t, s.id(), 1)
	s.worker = r.serve(w.settings("CHATWOOT_WEBHOOK_SECRET=another")...)
	_, timeline := s.worker.call("GET", "/v1/conversations/"+s.id(), "", nil)
	if strings.Contains(timeline, "active_storage") {
		t.Errorf("the file's URL is shown: %s", timeline)
	}
	seq := regexp.MustCompile(`"seq":(\d+),"at":"[^"]+","kind":"message"`).FindStringSubmatch(timeline)[1]
	if status, body := s.worker.call("GET", "/v1/conversations/"+s.id()+"/files/"+seq+"-0", "", nil); body != imageBytes {
		t.Errorf("got %d %s", status, body)
	}
}
