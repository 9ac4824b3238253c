package e2e

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

// scene is one chat on one service, for one case of the suite.
type scene struct {
	*testing.T
	*wire
	worker *worker
	base   post
}

func (s scene) fill(p post) post {
	p.chat, p.at, p.group = s.base.chat, s.base.at.Add(-p.age), p.group || s.base.group
	return p
}

func (s scene) id() string { return s.dialect.conversation(s.base) }

func (s scene) hook(body, secret string, at time.Time) int {
	header := http.Header{}
	s.dialect.sign(header, body, secret, at)
	status, _ := s.worker.call("POST", "/channels/"+s.dialect.name(), body, header)
	return status
}

// post leaves out what this service cannot report.
func (s scene) post(posts ...post) {
	s.Helper()
	for _, p := range posts {
		if body := s.dialect.encode(s.fill(p)); body != "" {
			s.deliver(body)
		}
	}
}

// deliver retries as the services do.
func (s scene) deliver(body string) {
	s.Helper()
	testkit.Eventually(s, "the webhook to take "+body, func() bool { return s.hook(body, channelSecret, time.Now()) == http.StatusOK })
}

func (s scene) reports(p post) bool { return s.dialect.encode(s.fill(p)) != "" }

func (s scene) get(path string) (int, string) {
	return s.worker.call("GET", path, "", http.Header{"Authorization": {"Bearer admin"}})
}

func (s scene) awaitIn(path, pattern string) {
	s.Helper()
	testkit.Eventually(s, pattern+" in "+path, func() bool {
		_, body := s.get(path)
		return regexp.MustCompile(pattern).MatchString(body)
	})
}

// rest returns what was sent, once the conversation has nothing more to do.
func (s scene) rest() chatLog {
	s.Helper()
	s.awaitIn("/v1/conversations/"+s.id(), `"state":"(idle|paused)"`)
	return s.await(s.T, s.id(), 0)
}

func (s scene) expectNothingStored() {
	s.Helper()
	if status, body := s.get("/v1/conversations/" + s.id()); status != http.StatusNotFound {
		s.Errorf("got %d %s", status, body)
	}
}

// failure matches the conversation's failure with a reason, and its sequence.
func (s scene) failure(why string) string {
	return `"conversation":"` + s.id() + `","seq":(\d+),[^}]*(?:` + why + `)`
}

func (s scene) retry(why string) {
	s.Helper()
	s.awaitIn("/v1/failures", s.failure(why))
	_, listed := s.get("/v1/failures")
	retry := "/v1/conversations/" + s.id() + "/failures/" + regexp.MustCompile(s.failure(why)).FindStringSubmatch(listed)[1] + "/retry"
	s.worker.call("POST", retry, "", http.Header{"Authorization": {"Bearer admin"}})
}

func (s scene) fail(faults map[int]fault) { s.chat(s.id(), func(c *chatLog) { c.faults = faults }) }

func expectTexts(t *testing.T, log chatLog, want ...string) {
	t.Helper()
	if !slices.Equal(log.texts, want) {
		t.Errorf("sent %.200q, want %.200q", log.texts, want)
	}
}

// channelCases is what every channel must do.
var channelCases = map[string]func(s scene){
	"a burst with a retry and an edit gets one reply": func(s scene) {
		table, edit := post{id: 2, text: "a table for 2"}, post{id: 2, kind: edited, text: "a table for <4>"}
		s.post(post{id: 1, text: "hi"}, table, table, edit, table)
		s.rest()
		s.post(table, edit)
		expectTexts(s.T, s.rest(), "hi\na table for <4>")
	},
	"an edit that comes after a newer one is ignored": func(s scene) {
		s.post(post{id: 1, text: "two"}, post{id: 1, kind: edited, edit: 2, text: "four"}, post{id: 1, kind: edited, edit: 1, text: "three"})
		expectTexts(s.T, s.rest(), "four")
	},
	"a change may overtake its message": func(s scene) {
		s.post(post{id: 1, kind: edited, text: "four"}, post{id: 1, text: "two"})
		if oops := (post{id: 2, kind: deleted, text: "oops"}); s.reports(oops) {
			s.post(oops, post{id: 2, text: "oops"}, post{id: 3, text: "no"}, post{id: 3, kind: deleted, text: "no"})
		}
		expectTexts(s.T, s.rest(), "four")
	},
	"a wrong or stale signature stores nothing": func(s scene) {
		body := s.dialect.encode(s.fill(post{id: 1, text: "hi"}))
		statuses := []int{s.hook(body, "wrong", time.Now()), s.hook(body, "", time.Now())}
		if s.dialect.manners().signsTime {
			statuses = append(statuses, s.hook(body, channelSecret, time.Now().Add(-6*time.Minute)))
		}
		if slices.Max(statuses) != http.StatusUnauthorized || slices.Min(statuses) != http.StatusUnauthorized {
			s.Errorf("got %v", statuses)
		}
		s.expectNothingStored()
	},
	"what is not input is acknowledged and counted": func(s scene) {
		s.post(post{id: 1, kind: noise, text: "echo"}, post{id: 2, kind: novelty}, post{id: 3, kind: garbled})
		s.awaitIn("/metrics", `(?s)result="malformed"} 1.*result="unknown"} 1`)
		s.expectNothingStored()
	},
	"a stranger is left out": func(s scene) {
		s.base.chat = 99
		s.post(post{id: 1, text: "hi"})
		s.expectNothingStored()
	},
	"threads stay apart": func(s scene) {
		s.post(post{id: 1, thread: 1, text: "here"}, post{id: 2, thread: 2, text: "there"})
		for thread, want := range []string{"here", "there"} {
			s.base.thread = thread + 1
			expectTexts(s.T, s.rest(), want)
		}
	},
	"an album reaches the model": func(s scene) {
		s.post(post{id: 1, image: true, text: "which?"}, post{id: 2, image: true})
		expectTexts(s.T, s.rest(), "[attached: image/jpeg] which?\n[attached: image/jpeg]|"+imageBytes+"|"+imageBytes)
	},
	"the typing sign lasts as long as the model": func(s scene) {
		s.base.thread = 1
		s.post(post{id: 1, thread: 1, text: "slow"})
		if got, want := s.rest().signs, s.dialect.manners().typingSigns; got != want {
			s.Errorf("%d signs in 5 s, want %d", got, want)
		}
	},
	"a long reply is finished through a rate limit and a new message": func(s scene) {
		s.fail(map[int]fault{2: throttled})
		s.post(post{id: 1, text: "long"})
		s.await(s.T, s.id(), 1)
		s.post(post{id: 2, text: "thanks"})
		if log := s.rest(); len(log.texts) != 4 || strings.Join(log.texts, "\n\n") != longText+"\n\nthanks" {
			s.Errorf("sent %.40q", log.texts)
		}
	},
	"a send with no known result is marked and not repeated": func(s scene) {
		s.fail(map[int]fault{2: answerLost})
		s.post(post{id: 1, text: "long"})
		if log := s.rest(); strings.Join(log.texts, "\n\n") != longText {
			s.Errorf("sent %.40q", log.texts)
		}
		s.awaitIn("/v1/conversations/"+s.id(), `"summary":"unknown; no confirmation`)
		s.awaitIn("/v1/failures", s.id())
	},
	"a permanent error stops, says why, and can be retried": func(s scene) {
		s.fail(map[int]fault{2: blocked, 3: revoked})
		s.post(post{id: 1, text: "long"})
		for tries, why := range []string{s.dialect.manners().blocked, "set a new TURNGATE_"} {
			s.awaitIn("/v1/failures", s.failure(why))
			if log := s.rest(); log.tries != tries+2 || len(log.texts) != 1 {
				s.Errorf("%d tries, and %d messages", log.tries, len(log.texts))
			}
			s.retry(why)
		}
		if log := s.await(s.T, s.id(), 3); strings.Join(log.texts, "\n\n") != longText {
			s.Errorf("sent %.40q", log.texts)
		}
	},
	"a staff reply is context and a pause that expires": func(s scene) {
		s.base.group = s.reports(post{group: true})
		staff := post{id: 2, kind: staffReply, user: staffUser, text: "I have it"}
		s.post(post{id: 1, mention: true, text: "help"}, staff)
		s.awaitIn("/v1/conversations/"+s.id(), `"why":"a member of staff replied`)
		s.awaitIn("/v1/conversations/"+s.id(), `"state":"idle"`)
		s.post(staff, post{id: 3, mention: true, text: "recall"})
		if log := s.rest(); len(log.texts) != 1 || !regexp.MustCompile(`^\[{user .*help \[\]} {staff I have it`).MatchString(log.texts[0]) {
			s.Errorf("sent %q", log.texts)
		}
	},
	"a fast loop is paused": func(s scene) {
		for id := range 4 {
			s.post(post{id: id + 1, text: "ping"})
			s.rest()
		}
		expectTexts(s.T, s.rest(), "ping", "ping", "ping")
		s.awaitIn("/v1/conversations/"+s.id(), `"why":"so many turns look like a loop`)
	},
}

// groupCases is for the services that have groups.
var groupCases = map[string]func(s scene){
	"an album is addressed as a whole": func(s scene) {
		s.base.group = true
		// Where an album is one message, each of these needs its mention.
		s.post(post{id: 1, image: true, mention: true}, post{id: 2, image: true, mention: s.dialect.manners().albumInOne})
		if log := s.rest(); len(log.texts) != 1 || strings.Count(log.texts[0], imageBytes) != 2 {
			s.Errorf("sent %q", log.texts)
		}
	},
	"the rest of a long paste needs no mention": func(s scene) {
		s.base.group = true
		s.post(post{id: 1, user: 501, mention: true, text: "first half"}, post{id: 2, user: 501, text: "second half"})
		s.expectLast("first half\n501: second half$")
	},
	"an edit that adds a mention is answered, once": func(s scene) {
		s.base.group = true
		edit := post{id: 1, kind: edited, mention: true, text: "recall"}
		s.post(post{id: 1, text: "recall"}, edit)
		s.rest()
		s.post(edit)
		expectTexts(s.T, s.rest(), "[]")
	},
	"in a group only what is addressed is answered": func(s scene) {
		s.base.group = true
		s.post(post{id: 1, user: 501, text: "lunch?"})
		expectTexts(s.T, s.rest())
		s.post(post{id: 2, user: 502, mention: true, text: "recall"})
		expectTexts(s.T, s.rest(), "[{user lunch? []}]")
	},
}

// eachChannel runs them together whatever the number of cores, since they mostly wait.
func eachChannel(t *testing.T, test func(*testing.T, *wire)) {
	var running sync.WaitGroup
	for _, d := range dialects {
		running.Go(func() { t.Run(d.name(), func(t *testing.T) { test(t, startWire(t, d)) }) })
	}
	running.Wait()
}

// TestChannels is long, so it does not queue with the other parallel tests. Under the race detector
// it runs before them, because each of its bursts must be stored within one window.
func TestChannels(t *testing.T) {
	if !raceEnabled() {
		t.Parallel()
	}
	eachChannel(t, func(t *testing.T, w *wire) {
		cases, prefix := maps.Clone(channelCases), strings.ToUpper(w.dialect.name())
		maps.Copy(cases, meaningCases)
		maps.Copy(cases, w.dialect.manners().cases)
		if w.dialect.encode(post{group: true}) != "" {
			maps.Copy(cases, groupCases)
		}
		var allowed []string
		for chat := range len(cases) {
			allowed = append(allowed, w.dialect.chatID(post{chat: chat + 1}), w.dialect.chatID(post{chat: chat + 1, group: true}))
		}
		settings := w.settings("TOKEN=admin", "QUIET=2s", "LEASE_TTL=20s", "ADDRESSED_ONLY=true", "STAFF_PAUSE=3s", "LOOP_LIMIT=3", prefix+"_ALLOW="+strings.Join(allowed, ", "))
		worker := newRig(t).serve(append(settings, w.dialect.manners().more...)...)
		var running sync.WaitGroup
		atOnce := make(chan struct{}, 10)
		for i, name := range slices.Sorted(maps.Keys(cases)) {
			atOnce <- struct{}{}
			running.Go(func() {
				defer func() { <-atOnce }()
				t.Run(name, func(t *testing.T) { cases[name](scene{t, w, worker, post{chat: i + 1, at: time.Now()}}) })
			})
		}
		running.Wait()
		w.mu.Lock()
		defer w.mu.Unlock()
		seen := worker.output() + strings.Join(w.prompts, "")
		for conversation := range w.chats {
			_, log := scene{worker: worker}.get("/v1/conversations/" + conversation)
			seen += log
		}
		if strings.Contains(seen, channelToken) {
			t.Error("the token is in a log, a prompt or the stream")
		}
	})
}

func TestAPersonIsToldOfAFailedTurn(t *testing.T) {
	besideChaos(t)
	eachChannel(t, func(t *testing.T, w *wire) {
		retired := httptest.NewServer(http.NotFoundHandler())
		t.Cleanup(retired.Close)
		s := scene{t, w, newRig(t).serve(append(w.settings(), "MODEL_URL="+retired.URL)...), post{chat: 1, at: time.Now()}}
		s.post(post{id: 1, text: "hi"})
		s.await(t, s.id(), 1)
		expectTexts(t, s.rest(), "Sorry, I could not answer that. Please try again in a little while.")
		s.awaitIn("/v1/failures", `"stage":"turn"`)
		s.awaitIn("/v1/conversations/"+s.id(), `"parts":\[\{"receiver":"`+w.dialect.name()+`","result":"delivered"`)
	})
}

func TestKillBetweenPartsRepeatsOnlyThePartInFlight(t *testing.T) {
	besideChaos(t)
	eachChannel(t, func(t *testing.T, w *wire) {
		s, killed := scene{t, w, newRig(t).serve(w.settings()...), post{chat: 1, at: time.Now()}}, make(chan struct{})
		s.chat(s.id(), func(c *chatLog) {
			c.onTry = func(try int) {
				if try == 2 {
					s.worker.kill()
					close(killed)
				}
			}
		})
		s.post(post{id: 1, text: "long"})
		testkit.Receive(t, killed)
		time.Sleep(time.Second) // A new process does not know when the last one sent.
		s.worker.start()
		if texts := s.rest().texts; len(texts) != 4 || texts[1] != texts[2] || strings.Join(slices.Delete(texts, 1, 2), "\n\n") != longText {
			t.Errorf("sent %.40q", texts)
		}
	})
}
