//go:build examples

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

// The agents' packages must be installed first, by examples/support/check.
func TestExampleSupportAgents(t *testing.T) {
	for language, argv := range map[string][]string{
		"typescript": {"node", "../examples/support/typescript/dist/agent.js"},
		"python":     {"../examples/support/python/.venv/bin/python", "-u", "../examples/support/python/agent.py"},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			s := openShop(t, argv)
			s.refundsOnce()
			s.refundsNothingForAStaleDraft()
			s.draftsARefusedBookingAgain()
			s.offersButtons()
			s.remembers()
			s.handsOver()
			s.followsUp()
			s.hangsUpOnTheModelAfterAStop()
			if len(s.refunds)+len(s.replies) > 0 {
				t.Errorf("%d refunds and %d replies were not expected", len(s.refunds), len(s.replies))
			}
		})
	}
}

func (s *shop) refundsOnce() {
	s.say("ann", "refund 77")
	s.expectReply("ann", "Done.")
	s.expectRefund(`refund-77 {77 ann}`)

	// Here the model fails after the refund. The turn is not run again, and the next one is told of the claim.
	s.say("bob", "refund 78, then fail")
	s.expectReply("bob", "Sorry.")
	s.expectRefund(`refund-78 {78 bob}`)
	s.say("bob", "well?")
	s.expectReply("bob", "refund 78\"")
}

func (s *shop) refundsNothingForAStaleDraft() {
	s.say("cat", "refund 79, slowly")
	testkit.Receive(s.t, s.thinking)
	s.say("cat", "no, I will keep it")
	s.goOn <- struct{}{}
	s.expectReply("cat", "refund 79, slowly\nno, I will keep it")
	if len(s.refunds) > 0 {
		s.t.Fatalf("a stale draft made the refund %s", <-s.refunds)
	}
}

// Dan's draft finds nine o'clock free, and Eve books it before that draft is done.
func (s *shop) draftsARefusedBookingAgain() {
	s.say("dan", "book a repair, and dither")
	testkit.Receive(s.t, s.thinking)
	s.say("eve", "book a repair")
	s.expectBooking("eve", 9)
	s.goOn <- struct{}{}
	s.expectBooking("dan", 10)
	s.say("don", "book a repair")
	s.expectBooking("don", 11)
}

func (s *shop) expectBooking(customer string, hour int) {
	s.t.Helper()
	s.expectReply(customer, fmt.Sprintf(`"hour":%d} Done.`, hour))
	if _, holder := s.call("GET", fmt.Sprint("/v1/docs/bookings/2030-05-06/", hour), "", shopAuthorization()); holder != customer {
		s.t.Errorf("%d o'clock belongs to %q, and was promised to %s", hour, holder, customer)
	}
}

func (s *shop) offersButtons() {
	s.say("fay", "what can I do?")
	if reply := s.expectReply("fay", "Done."); fmt.Sprint(reply.Buttons) != "[{repair:7 Repair it}]" {
		s.t.Errorf("the buttons are %v", reply.Buttons)
	}
	s.post("fay", "messages", `{"text": "Repair it", "button": "repair:7"}`)
	s.expectReply("fay", `"tapped":["repair:7"]`)
}

func (s *shop) remembers() {
	for _, fact := range []string{"I ride a tandem", "I live in Ghent"} {
		s.say("gus", fact)
		s.expectReply("gus", "Done.")
	}
	s.say("gus", "who am I?")
	s.expectReply("gus", `"memory":{"bicycle":"tandem","town":"Ghent"}`)
}

func (s *shop) handsOver() {
	s.say("hal", "a person, please")
	s.expectReply("hal", "Done.")
	s.say("hal", "hello?")
	s.post("hal", "say", `{"role": "staff", "text": "Sam here"}`)
	s.expectReply("hal", "Sam here") // A bot that had not paused would have answered first.
	s.post("hal", "resume", "")
	s.say("hal", "thanks")
	if prompt := s.expectReply("hal", "user: hello?\nassistant:").Text; !strings.Contains(prompt, "Sam here\nuser: thanks") {
		s.t.Errorf("the model was not told what staff said:\n%s", prompt)
	}
}

func (s *shop) followsUp() {
	s.say("ivy", "I will try that")
	s.expectReply("ivy", "Done.")
	s.expectReply("ivy", "woken now: ask whether it worked")
}

func (s *shop) hangsUpOnTheModelAfterAStop() {
	s.say("jon", "refund 79, slowly")
	testkit.Receive(s.t, s.thinking)
	s.post("jon", "stop", "")
	testkit.Receive(s.t, s.hungUp)
}

// shop is turngate and one agent, with stand-ins for the model, the payments and the customers' screens.
type shop struct {
	*worker
	replies                chan shopReply
	refunds                chan string
	thinking, goOn, hungUp chan struct{} // These pace the model where its script has it think.
}

type shopReply struct {
	Conversation, Text string
	Buttons            []struct{ ID, Title string }
}

const shopToken = "the-token-of-the-shop"

func shopAuthorization() http.Header { return http.Header{"Authorization": {"Bearer " + shopToken}} }

func openShop(t *testing.T, argv []string) *shop {
	const capacity = 100 // No stand-in ever waits for the test to read.
	s := &shop{
		replies: make(chan shopReply, capacity), refunds: make(chan string, capacity),
		thinking: make(chan struct{}, capacity), goOn: make(chan struct{}, capacity), hungUp: make(chan struct{}, capacity),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /chat/completions", s.complete)
	mux.HandleFunc("POST /refunds", func(_ http.ResponseWriter, r *http.Request) {
		s.refunds <- fmt.Sprint(r.Header.Get("Idempotency-Key"), " ", jsonBody[struct {
			Order    int
			Customer string
		}](t, r))
	})
	mux.HandleFunc("POST /replies", func(_ http.ResponseWriter, r *http.Request) { s.replies <- jsonBody[shopReply](t, r) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	// With MAX_DISCARDS=0 a new message cancels no draft, so only the claim can stop a stale refund.
	s.worker = newRig(t).serve("MODEL_KIND=http", "MODEL_URL="+server.URL+"/agent/", "WEBHOOK_URL="+server.URL+"/replies",
		"TOKEN="+shopToken, "MODEL_API_KEY="+agentKey, "MAX_DISCARDS=0", "FAILURE_TEXT=Sorry.", "LEASE_TTL=1m")
	agent := spawn(t, "agent", []string{
		"PORT=0", "TURNGATE_URL=" + s.url, "TURNGATE_TOKEN=" + shopToken, "SHOP_URL=" + server.URL,
		"OPENAI_BASE_URL=" + server.URL, "OPENAI_API_KEY=none", "MODEL=stand-in", "TURNGATE_MODEL_API_KEY=" + agentKey,
	}, argv...)

	// An agent takes seconds to start, in which a port chosen for it could be taken. So it chooses its own, behind a proxy.
	var host string
	address := regexp.MustCompile(`127\.0\.0\.1:[1-9]\d*`)
	testkit.Eventually(t, "the agent to listen", func() bool {
		host = address.FindString(agent.output())
		return host != ""
	})
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
	proxy.ErrorLog = log.New(io.Discard, "", 0) // It would log each draft that turngate cancels.
	mux.Handle("POST /agent/", http.StripPrefix("/agent", proxy))
	return s
}

func jsonBody[T any](t *testing.T, r *http.Request) (body T) {
	data, err := io.ReadAll(r.Body)
	if err == nil && json.Unmarshal(data, &body) != nil {
		t.Errorf("%s got %s", r.URL, data)
	}
	return body
}

func (s *shop) post(conversation, action, body string) {
	s.t.Helper()
	if status, answer := s.call("POST", "/v1/conversations/"+conversation+"/"+action, body, shopAuthorization()); status != http.StatusAccepted {
		s.t.Fatalf("%s got %d: %s", action, status, answer)
	}
}

func (s *shop) say(conversation, text string) {
	s.t.Helper()
	s.post(conversation, "messages", fmt.Sprintf(`{"text": %q}`, text))
}

// expectReply ignores spaces, since the two languages space their JSON differently.
func (s *shop) expectReply(conversation, part string) shopReply {
	s.t.Helper()
	reply := testkit.Receive(s.t, s.replies)
	if reply.Conversation != conversation || !strings.Contains(strings.ReplaceAll(reply.Text, " ", ""), strings.ReplaceAll(part, " ", "")) {
		s.t.Fatalf("got %+v, want a reply to %s with %q", reply, conversation, part)
	}
	return reply
}

func (s *shop) expectRefund(want string) {
	s.t.Helper()
	if got := testkit.Receive(s.t, s.refunds); got != want || len(s.refunds) > 0 {
		s.t.Fatalf("got the refund %s and %d more, want only %s", got, len(s.refunds), want)
	}
}
